"""The entry point, which turns a user's mistake into one line."""

import sys

import typer

from ..errors import InputError, describe
from ..tuning import tune_numpy
from .common import requiring_torch

# Training uses recent parts of torch, such as its Muon optimiser and its list of the CPU's capabilities.
_TORCH_FOR_TRAINING = "2.11"
_REMEDIES = {
    **dict.fromkeys(
        ("embreex", "tensorboardX", "threadpoolctl", "trimesh", "yaml"), "install this package with its [train] extra"
    ),
    "rclpy": "source a ROS 2 installation, or use `make demo` in a clone",
}


def _make_app() -> typer.Typer:
    # Some of these import NumPy, which must not load before it is tuned.
    from .benchmark import benchmark
    from .demo import demo
    from .doctor import doctor
    from .download import download
    from .evaluate import evaluate
    from .export import export
    from .prepare import prepare
    from .segment import segment
    from .simulate import simulate
    from .train import train

    app = typer.Typer(
        help="Semantic, instance and panoptic segmentation of point clouds with OneFormer3D.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    checked_train = requiring_torch(_TORCH_FOR_TRAINING, train)
    for command in (segment, demo, simulate, prepare, checked_train, evaluate, benchmark, doctor, download, export):
        app.command()(command)
    return app


def main() -> None:
    tune_numpy()
    try:
        app = _make_app()
        app()
    except (InputError, OSError) as error:
        sys.exit(f"error: {describe(error)}")
    except ModuleNotFoundError as error:
        if error.name not in _REMEDIES:
            raise
        sys.exit(f"error: this command needs {error.name}: {_REMEDIES[error.name]}")


if __name__ == "__main__":
    main()
