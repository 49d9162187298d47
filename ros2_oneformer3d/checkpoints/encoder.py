"""Where the image encoder's weights come from: a folder that the user names, or Hugging Face's cache and hub."""

import hashlib
import os
from pathlib import Path

import safetensors.torch

from ..errors import InputError, first_line
from ..io.atomic import replacing
from ..model.image_encoder import ImageEncoder

REPOSITORY = "facebook/dinov2-small"
FOLDER_VARIABLE = "ONEFORMER3D_ENCODER"
_FILE = "model.safetensors"
_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"


class EncoderUnavailableError(InputError):
    """The cache has no sound copy of the encoder, and none could be downloaded."""


def named_folder(folder: str | Path | None) -> Path | None:
    """The folder that the caller names, or else the one that the environment names."""
    name = folder or os.environ.get(FOLDER_VARIABLE)
    return Path(os.path.expanduser(name)) if name else None


def load_encoder(folder: Path | None = None, may_download: bool = True) -> ImageEncoder:
    """Load the encoder from `folder`, or else from Hugging Face's cache, after checking its hash."""
    path = find_encoder(folder, may_download)
    content = path.read_bytes()
    if not _is_sound(content):
        remedy = f"oneformer3d download -o {folder}" if folder else "oneformer3d download"
        error = InputError if folder else EncoderUnavailableError
        raise error(f"{path} is damaged, or is not the image encoder {REPOSITORY}: run `{remedy}`")
    return ImageEncoder.from_reference(safetensors.torch.load(content))


def find_encoder(folder: Path | None = None, may_download: bool = True) -> Path:
    if folder is None:
        return _from_hub(may_download)
    if not (folder / _FILE).is_file():
        raise InputError(f"the encoder's folder {folder} has no {_FILE}: run `oneformer3d download -o {folder}`")
    return folder / _FILE


def download_encoder(folder: Path | None = None) -> Path:
    """Put a sound copy in the cache, in place of any damaged one, and in `folder` if one is given."""
    if folder and (folder / _FILE).exists():
        if not _is_sound((folder / _FILE).read_bytes()):
            raise InputError(f"{folder / _FILE} is another file, or is damaged: delete it, or choose another folder")
        return folder / _FILE
    path = _from_hub(may_download=True)
    if not _is_sound(content := path.read_bytes()):
        path = _from_hub(may_download=True, afresh=True)
        if not _is_sound(content := path.read_bytes()):
            raise InputError(f"what was downloaded to {path} does not have the hash of {REPOSITORY}")
    if folder is None:
        return path
    with replacing(folder / _FILE) as file:
        file.write(content)
    return folder / _FILE


def _is_sound(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == _SHA256


def _from_hub(may_download: bool, afresh: bool = False) -> Path:
    from huggingface_hub import hf_hub_download  # It is slow to import, and a named folder does not need it.

    try:
        # A revision that is a commit is served from the cache with no request.
        path = hf_hub_download(
            REPOSITORY, _FILE, revision=_REVISION, local_files_only=not may_download, force_download=afresh
        )
    except Exception as error:  # Its HTTP client differs between releases, and so do the exceptions.
        cause = f"could not be downloaded ({first_line(error.__cause__ or error)})" if may_download else "is missing"
        raise EncoderUnavailableError(
            f"the image encoder {REPOSITORY} {cause}: run `oneformer3d download` while online"
        ) from error
    return Path(path)
