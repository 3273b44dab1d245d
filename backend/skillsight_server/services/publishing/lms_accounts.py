"""Selects the student identifiers that Canvas and Moodle use for account lookup."""

import re
from collections.abc import Collection, Mapping

from skillsight.exports.gradebooks import CanvasAccount
from skillsight.exports.spreadsheets import is_formula
from skillsight.reading.headers import normalize_header
from skillsight_server.models import Assessment, CourseStudent, Quiz
from skillsight_server.services.identity.resolution import LABEL_HEADER

# Normalized headers, in priority order.
_CANVAS_ID_HEADERS = ("canvasuserid", "canvasid")
_SCHOOL_ID_HEADERS = ("sisuserid", "sisid", "idnumber", "orgdefinedid")
_LOGIN_HEADERS = ("sisloginid", "loginid", "login", "username", "upn")
_INTERNAL_ID_HEADERS = (*_CANVAS_ID_HEADERS, "moodleid", "lmsid", "integrationid", "zipgradeid")
# Only a Canvas gradebook has these headers together with the column "ID".
_CANVAS_GRADEBOOK_HEADERS = {"sisuserid", "sisloginid"}


def find_canvas_accounts(
    assessment: Assessment, students: Collection[CourseStudent]
) -> dict[int, CanvasAccount]:
    """Return the accounts by student id. `user_id` is only a Canvas id, since other ids can collide."""
    canvas_quiz_ids = {quiz.id for quiz in assessment.quizzes if _has_canvas_labels(quiz)}
    ids_by_student = [_normalize_ids(student.identifiers) for student in students]
    has_gradebook = any(not _CANVAS_GRADEBOOK_HEADERS.isdisjoint(ids) for ids in ids_by_student)
    accounts = {}
    for student, ids in zip(students, ids_by_student, strict=True):
        user_ids = [
            *(
                spelling["identifiers"].get(LABEL_HEADER, "")
                for spelling in student.spellings
                if not canvas_quiz_ids.isdisjoint(spelling["quiz_ids"])
            ),
            _find_id(ids, (*_CANVAS_ID_HEADERS, *["id"] * has_gradebook)),
        ]
        user_id = next(filter(str.isdecimal, user_ids), "")
        accounts[student.student_id] = CanvasAccount(
            user_id,
            _find_school_id({header: value for header, value in ids.items() if value != user_id}),
            _find_id(ids, _LOGIN_HEADERS) or _get_email(student),
        )
    return accounts


def find_moodle_ids(students: Collection[CourseStudent]) -> tuple[str, dict[int, str]]:
    """Return the header of the field that distinguishes the most students, and its values by id."""
    columns: dict[str, dict[int, str]] = {"Email address": {}, "ID number": {}, "Username": {}}
    for student in students:
        ids = _normalize_ids(student.identifiers)
        values = _get_email(student), _find_school_id(ids), _find_id(ids, _LOGIN_HEADERS)
        for column, value in zip(columns.values(), values, strict=True):
            column[student.student_id] = "" if value == "0" else value  # PHP reads "0" as empty.
    return max(columns.items(), key=lambda column: len(set(column[1].values()) - {""}))


def _has_canvas_labels(quiz: Quiz) -> bool:
    """Whether every file of `quiz` is a Canvas export, and its students are labeled by the column "id"."""
    layouts = re.split(", | and ", quiz.preview["layout"])
    id_header = normalize_header(quiz.choices.get("student_column") or "id")
    return id_header == "id" and all(layout.startswith("Canvas") for layout in layouts)


def _normalize_ids(identifiers: Mapping[str, str]) -> dict[str, str]:
    """Omits an id that escaping for spreadsheets would change."""
    return {normalize_header(header): value for header, value in identifiers.items() if not is_formula(value)}


def _get_email(student: CourseStudent) -> str:
    return "" if is_formula(student.email) else student.email


def _find_id(ids: Mapping[str, str], headers: tuple[str, ...]) -> str:
    return next((ids[header] for header in headers if header in ids), "")


def _find_school_id(ids: Mapping[str, str]) -> str:
    other_headers = (header for header in ids if header not in (*_LOGIN_HEADERS, *_INTERNAL_ID_HEADERS))
    return _find_id(ids, (*_SCHOOL_ID_HEADERS, *other_headers))
