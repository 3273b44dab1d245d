"""Shows the fields of pydantic models as a function's keyword arguments, in `help` and in completion.

Static tools cannot see a signature that is built at run time, so such a function also annotates its
`**keywords` with a TypedDict. tests/notebook/test_signatures.py checks that each agrees with its model.
"""

import inspect
import textwrap
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel

_WRAP_WIDTH = 100


def document_keywords[Function: Callable[..., Any]](
    keywords: Any, *models: type[BaseModel]
) -> Callable[[Function], Function]:
    """Replaces `**keywords` in the signature by the fields of `models`, with their descriptions.

    The TypedDict `keywords` defines the types. A key that is in no model has `...` as its default.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        parameters = [
            parameter
            for parameter in signature.parameters.values()
            if parameter.kind is not parameter.VAR_KEYWORD
        ]
        fields = {
            name: field
            for model in models
            for name, field in model.model_fields.items()
            if name not in signature.parameters
        }
        annotations = {name: field.annotation for name, field in fields.items()} | keywords.__annotations__
        parameters += [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=fields[name].get_default(call_default_factory=True) if name in fields else ...,
                annotation=annotation,
            )
            for name, annotation in annotations.items()
        ]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        if fields:
            append_to_docstring(function, {name: field.description or "" for name, field in fields.items()})
        return function

    return decorate


def append_to_docstring(function: Callable[..., Any], descriptions: Mapping[str, str]) -> None:
    """Adds a list of names with their `descriptions`, aligned in two columns."""
    indent_width = max(map(len, descriptions)) + 2
    entries = [
        textwrap.fill(
            text, _WRAP_WIDTH, initial_indent=name.ljust(indent_width), subsequent_indent=" " * indent_width
        )
        for name, text in descriptions.items()
    ]
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", *entries])
