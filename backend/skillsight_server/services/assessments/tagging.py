"""The editable Q-matrix with its skill metadata, as the editor page and the API exchange it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from skillsight.data import QMatrix, QRow
from skillsight.errors import InputError, format_list
from skillsight.reading import limits

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
Level = Annotated[int, Field(ge=0, le=limits.MAX_LEVEL)]


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Skill(_StrictModel):
    name: Name
    description: Text = ""
    next_step: Text = Field(
        default="", description="What a student without the skill should do: text or a link."
    )
    levels: Level = Field(default=1, ge=1, description="The highest level that the grid offers.")
    after: list[str] = Field(default=[], description="Its prerequisites.")
    id: Name | None = Field(default=None, description="Set by the server. Send it back to rename the skill.")


class Row(_StrictModel):
    """A question, or one strategy or step of it."""

    item: str
    needs: dict[str, Level] = Field(
        default={}, description="The level needed of each skill: 1 for a plain tick."
    )
    strategy: Name | None = None
    step: int | None = Field(default=None, ge=1, le=limits.MAX_STEPS)
    testlet: Name | None = None


class Suggestion(_StrictModel):
    """A change to one cell, which the user has yet to accept. Level 0 takes the tick away."""

    item: str
    skill: str
    level: Level
    reason: Text = ""
    strategy: str | None = None
    step: int | None = None

    def applies_to(self, row: Row) -> bool:
        """A suggestion without a strategy or a step applies to each row of its item."""
        matches_step = not self.step or row.step in (None, self.step)
        return row.item == self.item and self.strategy in (None, row.strategy) and matches_step


class Review(_StrictModel):
    """The fit that the suggestions came from, and the newest finished fit when they were offered."""

    fit_id: str | None
    latest_fit_id: str | None


class Tagging(_StrictModel):
    skills: list[Skill] = Field(default=[], max_length=limits.MAX_SKILLS)
    rows: list[Row] = Field(default=[], max_length=10 * limits.MAX_QUESTIONS)
    suggestions: list[Suggestion] = Field(default=[], max_length=limits.MAX_QUESTIONS)
    review: Review | None = Field(default=None, description="Set by the server.")
    notices: list[str] = Field(
        default=[], description="What the last import had to say, until the next edit."
    )
    revision: int | None = Field(
        default=None, description="Send back the one you read, so as to undo nobody's edit."
    )

    @classmethod
    def from_q_matrix(cls, q: QMatrix) -> Self:
        max_levels = q.required_levels.max(axis=0, initial=1).tolist()
        skills = [
            Skill(name=name, levels=max_level) for name, max_level in zip(q.skills, max_levels, strict=True)
        ]
        rows = []
        for item, levels, strategy, step, testlet in q.rows:
            required_levels = {name: level for name, level in zip(q.skills, levels, strict=True) if level}
            rows.append(Row(item=item, needs=required_levels, strategy=strategy, step=step, testlet=testlet))
        return cls(skills=skills, rows=rows)

    def to_q_matrix(self) -> QMatrix:
        names = tuple(skill.name for skill in self.skills)
        rows = (
            QRow(
                row.item, tuple(row.needs.get(name, 0) for name in names), row.strategy, row.step, row.testlet
            )
            for row in self.rows
        )
        return QMatrix(names, tuple(rows))

    def select_items(self, names: Mapping[str, str]) -> Self:
        """Return a copy in which each `item` in `names` has the rows of the item `names[item]`.

        If `names[item]` is unknown, `item` gets one untagged row.
        """
        rows_by_item = self.group_rows_by_item()
        rows = [
            row.model_copy(update={"item": item})
            for item, name in names.items()
            for row in rows_by_item.get(name) or [Row(item=item)]
        ]
        return self.model_copy(update={"rows": rows})

    def merge_tagging(self, other: Self) -> Self:
        """Return a copy with the rows of `other` for its items, and with its new skills appended.

        Skills match by case-insensitive name, and take the spelling of `other`.
        """
        skills = {skill.name.casefold(): skill.model_copy() for skill in self.skills}
        for imported_skill in other.skills:
            key = imported_skill.name.casefold()
            overrides = (
                skills[key].model_dump(exclude_defaults=True, exclude={"name"}) if key in skills else {}
            )
            skills[key] = imported_skill.model_copy(update={"id": None} | overrides)

        def get_name(name: str) -> str:
            return skills[name.casefold()].name

        for skill in skills.values():
            skill.after = [get_name(name) for name in skill.after]
        replaced_items = {row.item for row in other.rows}
        rows = [
            row.model_copy(update={"needs": {get_name(name): level for name, level in row.needs.items()}})
            for row in self.rows
            if row.item not in replaced_items
        ]
        suggestions = [
            suggestion.model_copy(update={"skill": get_name(suggestion.skill)})
            for suggestion in self.suggestions
            if suggestion.item not in replaced_items
        ]
        limits.check_limit(
            "The merged list of skills", len(skills), limits.MAX_SKILLS, "skills", "Delete some first."
        )
        return type(self)(skills=list(skills.values()), rows=rows + other.rows, suggestions=suggestions)

    def validate_for_items(self, items: Iterable[str]) -> Self:
        """Validate against `items`, normalize the levels in place and return `self`. Raises InputError."""
        names = [skill.name for skill in self.skills]
        if duplicate_names := [
            name for name, count in Counter(map(str.casefold, names)).items() if count > 1
        ]:
            raise InputError(
                f"Two skills are called {format_list(duplicate_names)}. Give each a name of its own."
            )
        referenced_skills = {name for row in self.rows for name in row.needs}
        referenced_skills |= {name for skill in self.skills for name in skill.after}
        referenced_skills |= {suggestion.skill for suggestion in self.suggestions}
        if unknown_names := referenced_skills - set(names):
            raise InputError(f"There is no skill {format_list(sorted(unknown_names))} in the list of skills.")
        referenced_items = {row.item for row in self.rows} | {
            suggestion.item for suggestion in self.suggestions
        }
        if unknown_names := referenced_items - set(items):
            raise InputError(
                f"The test has no question {format_list(sorted(unknown_names))}. Reload the page."
            )
        for item, rows in self.group_rows_by_item().items():
            _validate_item_rows(item, rows)
        for row in self.rows:
            row.needs = {name: level for name, level in row.needs.items() if level}
        for skill in self.skills:
            skill.levels = max([skill.levels, *(row.needs.get(skill.name, 0) for row in self.rows)])
        return self

    @property
    def tagged_items(self) -> set[str]:
        return {row.item for row in self.rows if row.needs}

    @property
    def steps(self) -> set[tuple[str, int]]:
        return {(row.item, row.step) for row in self.rows if row.step}

    @property
    def prerequisites(self) -> list[tuple[str, str]]:
        return [(prerequisite, skill.name) for skill in self.skills for prerequisite in skill.after]

    def group_rows_by_item(self) -> dict[str, list[Row]]:
        rows_by_item: dict[str, list[Row]] = {}
        for row in self.rows:
            rows_by_item.setdefault(row.item, []).append(row)
        return rows_by_item


def _validate_item_rows(item: str, rows: list[Row]) -> None:
    row_counts = Counter(row.step for row in rows)
    if set(row_counts) not in ({None}, set(range(1, len(row_counts) + 1))):
        raise InputError(f"Number the steps of {item} from 1, with none left out.")
    has_unnamed_strategy = any(row_counts[row.step] > 1 and not row.strategy for row in rows)
    if has_unnamed_strategy or len({(row.step, row.strategy) for row in rows}) < len(rows):
        raise InputError(f"Give each strategy of {item} a name of its own.")
    if len({row.testlet for row in rows}) > 1:
        raise InputError(f"Put every row of {item} in the same testlet.")
