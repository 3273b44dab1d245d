"""Fixes the items that an assessment has in common with an earlier fit at that fit's estimates."""

from sqlalchemy import select

from skillsight.options import FitOptions
from skillsight.results.calibrated_model import CalibratedModel
from skillsight.results.linking import link_options
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, Fit, StoredResult, User
from skillsight_server.services import results, visibility
from skillsight_server.services.assessments import fits, quizzes
from skillsight_server.services.delegation import delegate_write


def enqueue_fit(
    db: Session, user: User, assessment: Assessment, options: FitOptions, earlier_fit_id: str
) -> Fit:
    """`earlier_fit_id` is the id of an earlier fit, or empty."""
    if earlier_fit_id:
        return enqueue_linked_fit(db, user, assessment, options, earlier_fit_id)
    return fits.enqueue_fit(db, user, assessment, options)


@delegate_write()
def enqueue_linked_fit(
    db: Session, user: User, assessment: Assessment, options: FitOptions, earlier_fit_id: str
) -> Fit:
    """The new fit stores a copy of the fixed values, so it does not depend on `earlier_fit_id`."""
    query = visibility.select_visible_fits(user).where(Fit.id.in_(select(StoredResult.fit_id)))
    if not (earlier_fit := db.scalar(query.where(Fit.id == earlier_fit_id))):
        raise NotFound
    reference_model = CalibratedModel.from_json(
        results.read_calibration_json(results.get_result_reader(db, earlier_fit))
    )
    linked_options = link_options(options, quizzes.build_dataset(assessment).q, reference_model)
    return fits.enqueue_fit(db, user, assessment, linked_options)
