"""Builds the tables that the gradebooks of Canvas and Moodle import, with a column for each skill.

The formats follow Canvas's `GradebookImporter` and Moodle's `gradeimport_csv_load_data`.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skillsight.exports.spreadsheets import ExportTable
from skillsight.results.diagnosis import MasteryStatus

# Indexed by MasteryStatus. Integers do not depend on the decimal separator. A new Moodle item is out of 100,
# and only "-" leaves it ungraded.
CANVAS_GRADES = np.array([0, 1, 2, None], object)
MOODLE_GRADES = np.array([0, 50, 100, "-"], object)
# Canvas ignores a column whose header contains one of these, in this letter case.
_CANVAS_TOTAL_HEADER = re.compile("(Current|Final|Override) (Score|Points|Grade|Status)")


class CanvasAccount(NamedTuple):
    """Canvas tries the fields in this order. `user_id` is its internal id, not an SIS id."""

    user_id: str
    sis_user_id: str
    login_id: str


class GradeRows(NamedTuple):
    """`names` and `sections` are [student], and `statuses` is MasteryStatus [skill, student]."""

    names: list[str]
    sections: list[str]
    skills: Sequence[str]
    statuses: np.ndarray


def build_canvas_table(rows: GradeRows, accounts: Sequence[CanvasAccount]) -> ExportTable:
    table: dict[str, list[Any]] = {
        "Student": ["Points Possible", *rows.names],
        "ID": ["", *(account.user_id for account in accounts)],
        "SIS User ID": ["", *(account.sis_user_id for account in accounts)],
        "SIS Login ID": ["", *(account.login_id for account in accounts)],
        "Section": ["", *rows.sections],
    }
    for header, grades in _build_grade_columns(rows, CANVAS_GRADES).items():
        safe_header = _CANVAS_TOTAL_HEADER.sub(lambda match: match[0].replace(" ", "_"), header)
        table[safe_header] = [CANVAS_GRADES[MasteryStatus.MASTERED], *grades]
    return table


def build_moodle_table(rows: GradeRows, id_header: str, student_ids: list[str]) -> ExportTable:
    """No id may be blank: Moodle would assign that row's grades to the previous row's student."""
    return {id_header: student_ids, "Name": rows.names, **_build_grade_columns(rows, MOODLE_GRADES)}


def _build_grade_columns(rows: GradeRows, grades: np.ndarray) -> dict[str, list[Any]]:
    """Without the suffix, Canvas would overwrite an assignment of that title, or read "(N)" as an id."""
    return {
        f"{skill} mastery": grades[statuses].tolist()
        for skill, statuses in zip(rows.skills, rows.statuses, strict=True)
        if (statuses != MasteryStatus.NOT_ASSESSED).any()
    }
