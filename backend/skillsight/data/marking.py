"""The scoring rules that converted a quiz's cells to scores. The pydantic fields are the stored format."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field


class ItemMarking(BaseModel):
    """Keys map a test version ("" for all versions) to the correct answer.

    key, maximum                the values that were applied
    stated_key, stated_maximum  the values in the file, which the user may have overridden
    is_maximum_inferred         neither the file nor the user specified `maximum`
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    key: dict[str, str] = {}
    maximum: float | None = Field(default=None, gt=0)
    stated_key: dict[str, str] = {}
    stated_maximum: float | None = None
    is_maximum_inferred: bool = False


class Marking(BaseModel):
    """The rules of one quiz. Fields after `version_names` are the import options of the same name."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    items: dict[str, ItemMarking] = {}
    version_names: list[str] = []
    marks: Literal["full", "half", "steps"] | None = None
    missing: list[str] = []
    skipped: Literal["wrong", "blank"] | None = None
    blanks: Literal["blank", "wrong"] | None = None
    repeats: Literal["first", "last", "best", "all"] | None = None
    absent: Literal["out", "kept"] | None = None
    versions: Literal["same", "mapped"] | None = None
    order: str | None = None

    def rename_items(self, names: Mapping[str, str]) -> Self:
        """Keeps the items that are keys of `names`, renamed to its values."""
        items = {names[item]: marking for item, marking in self.items.items() if item in names}
        return self.model_copy(update={"items": items})


def serialize_markings(markings: Sequence[Marking] | None) -> list[dict[str, Any]] | None:
    return None if markings is None else [marking.model_dump(exclude_defaults=True) for marking in markings]


def deserialize_markings(records: list[dict[str, Any]] | None) -> tuple[Marking, ...] | None:
    return None if records is None else tuple(map(Marking.model_validate, records))
