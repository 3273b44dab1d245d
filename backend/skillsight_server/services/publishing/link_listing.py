"""Counts and paginates the students with a valid term link in SQL, without loading the student index.

A link's holder is its `student_id`, unless `RosterSummary.link_holder_overrides` has its id. This module only
lists links. Opening, creating and revoking a link resolve its snapshot instead.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, bindparam, func, select

from skillsight_server.database import Session
from skillsight_server.models import Assessment, CourseStudent, TermLink
from skillsight_server.services.course import roster_views
from skillsight_server.services.publishing import term_links

MAX_NAMED_STUDENTS = 8


class LinkCoverage(NamedTuple):
    """`unlinked_names` has the first `MAX_NAMED_STUDENTS` students without a link, in alphabetical order."""

    student_count: int
    unlinked_count: int
    unlinked_names: list[str]


class LinkListing:
    def __init__(self, db: Session, assessment: Assessment) -> None:
        self._db, self._assessment_id = db, assessment.id
        self._summary = roster_views.get_summary(assessment)
        overrides = self._summary.link_holder_overrides
        is_valid = term_links.build_validity_condition(db, assessment)
        self._is_direct = is_valid & TermLink.id.not_in(_bind_literals(overrides))
        reassigned_ids = [link_id for link_id, holder_id in overrides.items() if holder_id is not None]
        query = select(TermLink).where(is_valid, TermLink.id.in_(_bind_literals(reassigned_ids)))
        self._reassigned_links = db.scalars(query).all() if reassigned_ids else []

    def get_coverage(self) -> LinkCoverage:
        is_unlinked = (
            CourseStudent.assessment_id == self._assessment_id,
            CourseStudent.student_id.not_in(select(TermLink.student_id).where(self._is_direct)),
            CourseStudent.student_id.not_in(
                _bind_literals(set(map(self._get_holder_id, self._reassigned_links)))
            ),
        )
        unlinked_count = self._db.scalars(select(func.count()).where(*is_unlinked)).one()
        query = select(CourseStudent).where(*is_unlinked).order_by(CourseStudent.position)
        students = self._db.scalars(query.limit(MAX_NAMED_STUDENTS)).all() if unlinked_count else []
        return LinkCoverage(
            student_count=sum(self._summary.class_sizes.values()),
            unlinked_count=unlinked_count,
            unlinked_names=[student.name or student.label for student in students],
        )

    def list_statuses(self, students: Collection[roster_views.RosterStudent]) -> list[term_links.LinkStatus]:
        student_ids = [student.student_id for student in students]
        query = select(TermLink).where(self._is_direct, TermLink.student_id.in_(student_ids))
        links = sorted([*self._db.scalars(query), *self._reassigned_links], key=lambda link: link.created_at)
        links_by_holder: dict[int | None, list[TermLink]] = {}
        for link in links:
            links_by_holder.setdefault(self._get_holder_id(link), []).append(link)
        return [
            term_links.build_status(student, links_by_holder.get(student.student_id, []))
            for student in students
        ]

    def _get_holder_id(self, link: TermLink) -> int | None:
        return self._summary.link_holder_overrides.get(link.id, link.student_id)


def _bind_literals(values: Collection[Any]) -> BindParameter[Any]:
    """Render `values` inline, because their count can exceed the database's limit on bound parameters."""
    return bindparam(None, list(values), expanding=True, literal_execute=True)
