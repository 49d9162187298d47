"""The node's parameters as launch arguments.

`ros2 launch` runs on the system's Python, which has neither pydantic nor torch. So this module reads the source of the
parameters' definitions, and imports only what ROS itself needs.
"""

import ast
from dataclasses import dataclass
from pathlib import Path

import yaml

Value = bool | int | float | str | list[float] | list[str]

# `ros2 launch` refuses `name:=` as malformed, so an empty text or list needs a spelling.
_EMPTY = ("", "none", "''", '""', "[]")


@dataclass(frozen=True)
class ParameterArgument:
    name: str
    description: str
    is_text: bool
    """Whether the parameter is a plain string, such as a path, which must not be read as YAML."""

    def parse(self, text: str) -> Value:
        """Convert the argument's text to a ROS parameter's value. The node checks it, and names what is wrong."""
        if text in _EMPTY:
            return ""
        if self.is_text:
            return text
        try:
            value = yaml.safe_load(text)
        except yaml.YAMLError:
            return text
        if isinstance(value, list):
            # The items of a ROS list must all have one type.
            is_numeric = all(isinstance(item, int | float) for item in value)
            return [float(item) for item in value] if is_numeric else [str(item) for item in value]
        return value if isinstance(value, bool | int | float | str) else text


def parameter_arguments() -> list[ParameterArgument]:
    """List one argument for each field of `parameters.Parameters`."""
    module = ast.parse(Path(__file__).with_name("parameters.py").read_text("utf-8"))
    model = next(node for node in module.body if isinstance(node, ast.ClassDef) and node.name == "Parameters")
    return [
        ParameterArgument(ast.unparse(field.target), _description(field), ast.unparse(field.annotation) == "str")
        for field in model.body
        if isinstance(field, ast.AnnAssign)
    ]


def _description(field: ast.AnnAssign) -> str:
    keywords = (node for node in ast.walk(field) if isinstance(node, ast.keyword))
    return next(ast.literal_eval(keyword.value) for keyword in keywords if keyword.arg == "description")
