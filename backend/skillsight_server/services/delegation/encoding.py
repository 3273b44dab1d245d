"""A call's arguments and return value as JSON, by their type annotations. A row is sent as its id."""

import inspect
import json
from collections.abc import Callable
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from skillsight.results.diagnosis import Thresholds
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Entity, Fit, StoredResult
from skillsight_server.services.results.result_reader import StoredResultReader
from skillsight_server.services.results.view import ResultView


def encode_arguments(function: Callable[..., Any], arguments: inspect.BoundArguments) -> bytes:
    types = get_type_hints(function)
    encoded_arguments = {
        name: encode_value(value, types[name]) for name, value in arguments.arguments.items()
    }
    return json.dumps(encoded_arguments).encode()


def decode_arguments(db: Session, function: Callable[..., Any], content: bytes) -> inspect.BoundArguments:
    types, arguments = get_type_hints(function), inspect.signature(function).bind_partial()
    for name, value in json.loads(content).items():
        arguments.arguments[name] = decode_value(db, value, types[name])
    return arguments


def get_return_type(function: Callable[..., Any]) -> Any:
    return get_type_hints(function)["return"]


def encode_value(value: Any, annotation: Any) -> Any:
    match value:
        case Session():
            return None
        case Entity() | StoredResultReader():
            return value.id
        case ResultView():
            thresholds = [value.thresholds.not_yet, value.thresholds.mastered]
            return [value.reader.id, thresholds, value.class_name, value.occasion, value.group_count]
        case _:
            return TypeAdapter(annotation).dump_python(value, mode="json", fallback=str)


def decode_value(db: Session, value: Any, annotation: Any) -> Any:
    if annotation is Session:
        return db
    if annotation is StoredResultReader:
        return StoredResultReader(db, decode_value(db, value, StoredResult))
    if annotation is ResultView:
        result_id, (not_yet, mastered), *selection = value
        reader = decode_value(db, result_id, StoredResultReader)
        thresholds = Thresholds(not_yet=not_yet, mastered=mastered)
        return ResultView(db.get_one(Fit, reader.fit_id), reader, thresholds, *selection)
    if isinstance(annotation, type) and issubclass(annotation, Entity):
        if (row := db.get(annotation, value)) is None:
            raise NotFound("This was deleted while the request waited for a worker.")
        return row
    return TypeAdapter(annotation).validate_python(value)
