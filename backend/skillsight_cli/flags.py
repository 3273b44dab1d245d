"""Builds command-line flags from the library's pydantic option models."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

Command = Callable[..., None]
# The separator of each multi-valued string option. The values of a repeated flag are joined with it.
_SEPARATORS = {"priors": ";", "hierarchy": ",", "fixed": ";", "initial_values": ";"}

ResponsesFile = Annotated[
    Path,
    typer.Argument(
        metavar="RESPONSES", help="A quiz export or a table: text, workbook, SPSS, Stata or Parquet."
    ),
]
AddedFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--add-file",
        metavar="FILE",
        help="Another file of the same quiz, such as another class or a make-up sitting. It can be repeated.",
        rich_help_panel="Reading the responses",
    ),
]
RosterFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A table with a row for each student, whose columns are joined to the responses by student ID.",
        rich_help_panel="Reading the responses",
    ),
]
QFile = Annotated[Path, typer.Argument(metavar="Q", help="The Q-matrix: which item needs which skill.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the whole result as JSON.")]
OutputDirectory = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write the tables, calibration.json and the student reports here."),
]


def list_response_files(responses: Path, added_files: list[Path] | None) -> Path | list[Path]:
    return [responses, *added_files] if added_files else responses


def build_flag_decorator(parameter: str, model: type[BaseModel], panel: str) -> Callable[[Command], Command]:
    """Adds a flag for each field of `model`. The command receives their values in `parameter`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def collect_flags(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in model.model_fields}
            provided_values = {name: value for name, value in values.items() if value is not None}
            joined_values = {
                name: _SEPARATORS.get(name, ",").join(value)
                for name, value in provided_values.items()
                if isinstance(value, list)
            }
            command(**arguments, **{parameter: provided_values | joined_values})

        command_parameters = [
            command_parameter
            for command_parameter in inspect.signature(command).parameters.values()
            if command_parameter.name != parameter
        ]
        flag_parameters = [
            _build_flag_parameter(name, field, panel) for name, field in model.model_fields.items()
        ]
        collect_flags.__signature__ = inspect.Signature(command_parameters + flag_parameters)  # type: ignore[attr-defined]
        return collect_flags

    return decorate


def _build_flag_parameter(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    """Values are passed as strings, so that only the pydantic model validates them."""
    types = (field.annotation, *get_args(field.annotation))
    allowed_values = [
        value
        for member_type in types
        if get_origin(member_type) is Literal
        for value in get_args(member_type)
    ]
    is_repeatable = field.annotation in (list[str], list[str] | None) or name in _SEPARATORS
    help_text = " ".join(
        [field.description or "", f"One of: {', '.join(allowed_values)}." * bool(allowed_values)]
    )
    option = typer.Option(
        help=help_text.replace("[", r"\["),
        metavar=None if bool in types else "N" if int in types else "TEXT",
        show_default=str(field.default) if field.default else False,
        rich_help_panel=panel,
    )
    flag_type: Any = bool | None if bool in types else list[str] | None if is_repeatable else str | None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[flag_type, option]
    )
