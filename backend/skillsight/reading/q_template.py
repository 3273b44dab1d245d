"""Builds an editable Q-matrix template."""

from collections.abc import Mapping, Sequence
from typing import Any

from skillsight.data import QMatrix, QRow


def build_q_table(
    items: Sequence[str], labels: Mapping[str, str], q: QMatrix | None = None
) -> dict[str, list[Any]]:
    """A table, by column, that `read_q_matrix` reads back: blank, or with the entries of `q`."""
    skills = q.skills if q and q.skills else ("Skill 1", "Skill 2", "Skill 3", "Skill 4")
    rows_by_item: dict[str, list[QRow]] = {}
    for row in q.rows if q and q.skills else ():
        rows_by_item.setdefault(row.item, []).append(row)
    rows = [row for item in items for row in rows_by_item.get(item, [QRow(item, (0,) * len(skills))])]
    table: dict[str, list[Any]] = {"item": [row.item for row in rows]}
    if labels:
        table["question text"] = [labels.get(row.item, "") for row in rows]
    for field_name in ("strategy", "step", "testlet"):
        if any(cells := [getattr(row, field_name) for row in rows]):
            table[field_name] = cells
    return table | {
        skill: [row.required_levels[skill_index] or None for row in rows]
        for skill_index, skill in enumerate(skills)
    }
