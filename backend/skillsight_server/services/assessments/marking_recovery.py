"""Recovers the `Marking` records of a fit stored by version 0.1.0, which omitted them."""

import numpy as np

from skillsight.data import Marking
from skillsight.errors import InputError
from skillsight_server.database import Session
from skillsight_server.models import Fit
from skillsight_server.services import results
from skillsight_server.services.assessments import quizzes


def recover_markings(db: Session, fit: Fit) -> tuple[Marking, ...] | None:
    """The current markings of the fit's quizzes, or None unless they reproduce the fitted scores."""
    reader = results.get_result_reader(db, fit)
    if reader.metadata["scored"]:
        return None
    fitted_dataset = results.load_dataset(reader)
    try:
        current_dataset = quizzes.build_dataset(fit.assessment).align_to_q(fitted_dataset.q)
    except InputError:
        return None
    # A quiz that was added after the fit only appends rows.
    if current_dataset.markings is None or not np.array_equal(
        current_dataset.scores[: len(fitted_dataset)], fitted_dataset.scores
    ):
        return None
    item_map = {item: item for item in fitted_dataset.q.items}
    return tuple(marking.rename_items(item_map) for marking in current_dataset.markings)
