"""Describes the fields of a settings model, for forms and command help."""

import json
from collections.abc import Mapping
from inspect import get_annotations
from typing import Any, NamedTuple

from pydantic import BaseModel

Json = Mapping[str, Any]


class SettingField(NamedTuple):
    """A field of an analysis's form."""

    name: str
    hint: str | None
    value: str
    choices: list[str] | None


def list_setting_fields(model: type[BaseModel], values: Json) -> list[SettingField]:
    """The fields that `model` declares come before inherited ones, such as the seed."""
    schemas = model.model_json_schema()["properties"]
    names = [name for base_class in model.__mro__ for name in get_annotations(base_class) if name in schemas]
    return [
        SettingField(
            name,
            schemas[name].get("description"),
            _format_form_value(values.get(name, schemas[name].get("default"))),
            schemas[name].get("enum"),
        )
        for name in dict.fromkeys(names)
    ]


def _format_form_value(value: Any) -> str:
    if isinstance(value, list):
        is_nested = any(isinstance(element, dict | list) for element in value)
        return json.dumps(value) if is_nested else ", ".join(map(str, value))
    return "" if value is None else str(value)
