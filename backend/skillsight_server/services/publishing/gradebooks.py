"""Builds a result's gradebook files, and lists the students without a unique LMS identifier."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from skillsight.errors import InputError, format_list
from skillsight.exports import gradebooks, spreadsheets
from skillsight_server.services.course import roster_views
from skillsight_server.services.identity.index import load_index
from skillsight_server.services.identity.snapshots import SnapshotResolver, build_fit_snapshots
from skillsight_server.services.publishing import lms_accounts
from skillsight_server.services.results.view import ResultView

Lms = Literal["canvas", "moodle"]
MAX_NAMED_STUDENTS = 50
_CHANGED_REASON = "Paired, unpaired or removed since these results, so diagnose again"


class OmittedStudents(BaseModel):
    reason: str
    names: list[str]


class GradebookOutline(BaseModel):
    identifier: str = Field(description="What the file identifies students by.")
    student_count: int = Field(description="The students in the file.")
    omitted: list[OmittedStudents]


class Gradebook(NamedTuple):
    outline: GradebookOutline
    table: spreadsheets.ExportTable


class GradebookBuilder:
    """Joins the students of `view` to the current roster, which has their identifiers."""

    def __init__(self, view: ResultView) -> None:
        self._view = view
        db, assessment = view.reader.db, view.fit.assessment
        roster_views.check_roster_size(assessment)
        self._roster = roster_views.load_students(db, assessment)
        resolver = SnapshotResolver(db, assessment, self._roster)
        self._members = list(view.reader.read_students(view.student_indices).values())
        student_names = {result_student.student: result_student.name for result_student in self._members}
        self._student_ids = {
            label: student.student_id
            for label, snapshot in build_fit_snapshots(load_index(view.fit), student_names).items()
            if (student := resolver.resolve_student(snapshot))
        }

    def build_gradebook(self, lms: Lms) -> Gradebook:
        if lms == "canvas":
            accounts = lms_accounts.find_canvas_accounts(self._view.fit.assessment, self._roster.values())
            match_keys = {
                student_id: next((field for field in enumerate(account) if field[1]), None)
                for student_id, account in accounts.items()
            }
            outline, rows, student_ids = self._select_rows(
                match_keys, "Canvas id, school id or email address"
            )
            return Gradebook(
                outline, gradebooks.build_canvas_table(rows, [accounts[key] for key in student_ids])
            )
        header, moodle_ids = lms_accounts.find_moodle_ids(
            [self._roster[key] for key in self._student_ids.values()]
        )
        outline, rows, student_ids = self._select_rows(moodle_ids, header)
        return Gradebook(
            outline, gradebooks.build_moodle_table(rows, header, [moodle_ids[key] for key in student_ids])
        )

    def _select_rows(
        self, match_keys: Mapping[int, Hashable], identifier: str
    ) -> tuple[GradebookOutline, gradebooks.GradeRows, list[int]]:
        """`match_keys` has, by student id, the value that the LMS matches on, or a falsy value."""
        id_counts, key_counts = Counter(self._student_ids.values()), Counter(match_keys.values())
        identifier_label = identifier.replace("Email", "email").replace("Username", "username")
        omitted_names: dict[str, list[str]] = {}
        column_indices, student_ids = [], []
        for column_index, result_student in enumerate(self._members):
            student_id = self._student_ids.get(result_student.student)
            if student_id is None or id_counts[student_id] > 1:
                omitted_names.setdefault(_CHANGED_REASON, []).append(result_student.name)
            elif not match_keys[student_id]:
                omitted_names.setdefault(f"No {identifier_label}", []).append(result_student.name)
            elif key_counts[match_keys[student_id]] > 1:
                omitted_names.setdefault(f"The same {identifier_label} as another student", []).append(
                    result_student.name
                )
            else:
                column_indices.append(column_index)
                student_ids.append(student_id)
        students = [self._roster[student_id] for student_id in student_ids]
        rows = gradebooks.GradeRows(
            names=[student.name or student.label for student in students],
            sections=[student.class_name for student in students],
            skills=self._view.reader.q.skills,
            statuses=self._view.status_masks.to_statuses()[:, column_indices],
        )
        outline = GradebookOutline(
            identifier=identifier,
            student_count=len(students),
            omitted=[
                OmittedStudents(reason=reason, names=student_names)
                for reason, student_names in omitted_names.items()
            ],
        )
        return outline, rows, student_ids


def encode_gradebook(gradebook: Gradebook, lms: Lms, allow_partial: bool) -> bytes:
    """Raises InputError naming the omitted students, unless `allow_partial` and some students remain."""
    outline, table = gradebook
    if outline.omitted and not (allow_partial and outline.student_count):
        reason_text = " ".join(
            f"{group.reason}: {format_list(group.names, MAX_NAMED_STUDENTS)}." for group in outline.omitted
        )
        partial_hint = ", or leave them out (partial=true)" if outline.student_count else ""
        raise InputError(
            f"{lms.title()} could not find every student. {reason_text} Complete the roster{partial_hint}."
        )
    return spreadsheets.to_csv(table)
