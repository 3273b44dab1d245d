"""The shell command that reproduces a fit."""

import json
import shlex
from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any

from skillsight.options import FitOptions

INPUT_FILES = ("responses.csv", "q.csv")
LINE_LENGTH = 84
# A quoted chunk of this length fits a line unless it has many apostrophes.
_CHUNK_LENGTH = 72


def format_command(options: FitOptions, arguments: Sequence[str] = INPUT_FILES) -> str:
    """A POSIX shell command in which every line break is a backslash continuation.

    `arguments` are the two input files, then their reading flags. The files are put last, so that a
    truncated command fails instead of running with fewer options.
    """
    values = options.model_dump(exclude_defaults=True, exclude={"threads"}) | {"seed": options.seed}
    lines = ["skillsight fit"]
    for argument in (*arguments[2:], *format_flags(values), *arguments[:2]):
        quoted_argument = shlex.quote(argument)
        if len(f"{lines[-1]} {quoted_argument}") <= LINE_LENGTH:
            lines[-1] += f" {quoted_argument}"
        else:
            lines[-1] += " "
            # The shell joins chunks into one word, as no space precedes the continuation between them.
            lines += [shlex.quote("".join(chunk)) for chunk in batched(argument, _CHUNK_LENGTH, strict=False)]
    return "\\\n".join(lines)


def format_flags(values: Mapping[str, Any]) -> list[str]:
    """The command-line flag of each option in `values`."""
    flags = []
    for field_name, value in values.items():
        name = field_name.replace("_", "-")
        if isinstance(value, bool):
            flags.append(f"--{'' if value else 'no-'}{name}")
        else:
            text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
            flags.append(f"--{name}={text}")
    return flags
