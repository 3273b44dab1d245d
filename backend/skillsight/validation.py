"""Rewrites pydantic's validation errors as instructions to the user. No message repeats the input value."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from skillsight.errors import InputError, format_list

type ErrorDetails = Mapping[str, Any]

# Keys are error types without the suffix "_type" or "_parsing". Placeholders come from the error's context.
EXPECTED_VALUES = {
    "bool": "true or false",
    "datetime": "a date and time, such as 2026-09-01T08:00",
    "datetime_from_date": "a date and time, such as 2026-09-01T08:00",
    "dict": "a mapping of names to values",
    "finite_number": "a finite number",
    "float": "a number",
    "greater_than": "a number greater than {gt}",
    "greater_than_equal": "a number of at least {ge}",
    "int": "a whole number",
    "int_from_float": "a whole number",
    "int_parsing_size": "a smaller number",
    "json_invalid": "valid JSON; check its quotes, commas and brackets",
    "less_than": "a number less than {lt}",
    "less_than_equal": "a number of at most {le}",
    "list": "a list",
    "literal_error": "{expected}",
    "missing": "a value; it is required",
    "model": "a mapping of names to values",
    "model_attributes": "a mapping of names to values",
    "string": "text",
    "string_too_long": "text of at most {max_length} characters",
    "string_too_short": "text of length {min_length} or more",
    "string_unicode": "valid Unicode text",
    "too_long": "no more than {max_length} values",
    "too_short": "{min_length} or more values",
    "tuple": "a list",
}
# pydantic adds the name of each union member that it tried to the error's location.
UNION_MEMBER_PATTERN = re.compile(r"(constrained-)?(str|int|float|bool)|[a-z-]+\[.*\]")


class ValidationProblem(NamedTuple):
    location: tuple[str | int, ...]
    cause: str
    is_unknown_field: bool


def validate_options[Options: BaseModel](options_type: type[Options], values: Mapping[str, Any]) -> Options:
    """Raises an InputError that names the first invalid option in `values`."""
    try:
        return options_type(**values)
    except ValidationError as error:
        location, cause, is_unknown_field = describe_validation_error(error.errors())
        if is_unknown_field:
            option_names = format_list(options_type.model_fields, max_count=99)
            cause = f"there is no such option. The options are {option_names}"
        raise InputError(f"Option {location[0]}: {cause}.") from None


def describe_validation_error(errors: Sequence[ErrorDetails]) -> ValidationProblem:
    """Describe the first invalid value in `errors`, the result of `ValidationError.errors()`."""
    location = _get_location(errors[0])
    # A union gives one error per member. The deepest is from the member whose outer type matched.
    nested_locations = [
        error_location
        for error_location in map(_get_location, errors)
        if error_location[: len(location)] == location
    ]
    location = max(nested_locations, key=len)
    union_errors = [error for error in errors if _get_location(error) == location]
    error = union_errors[0]
    if error["type"] == "extra_forbidden":
        return ValidationProblem(location, "there is no such field", True)
    if error["type"] == "value_error" and not _is_json_error(error):
        return ValidationProblem(location, error["msg"].removeprefix("Value error, ").rstrip("."), False)
    expected_values = dict.fromkeys(map(_describe_expected_value, union_errors))
    return ValidationProblem(location, f"give {', or '.join(expected_values)}", False)


def _get_location(error: ErrorDetails) -> tuple[str | int, ...]:
    parts = error["loc"]
    return (*parts[:1], *(part for part in parts[1:] if not UNION_MEMBER_PATTERN.fullmatch(str(part))))


def _is_json_error(error: ErrorDetails) -> bool:
    return isinstance(error.get("ctx", {}).get("error"), json.JSONDecodeError)


def _describe_expected_value(error: ErrorDetails) -> str:
    error_type = "json_invalid" if _is_json_error(error) else re.sub(r"_(type|parsing)$", "", error["type"])
    context = {name: _format_bound(value) for name, value in error.get("ctx", {}).items()}
    return EXPECTED_VALUES.get(error_type, "a valid value").format_map(context)


def _format_bound(value: object) -> str:
    return f"{value:,}".removesuffix(".0") if isinstance(value, int | float) else str(value)


def build_unique_mapping[Value](pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """Like `dict(pairs)`, but raises InputError for a key that has two different values."""
    mapping: dict[str, Value] = {}
    for key, value in pairs:
        if mapping.setdefault(key, value) != value:
            raise InputError(f"{key} is set twice, to {mapping[key]} and to {value}. Keep one of them")
    return mapping
