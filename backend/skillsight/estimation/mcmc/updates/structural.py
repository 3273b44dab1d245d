"""Selects the update of the structural parameters given class counts: saturated or logistic.

The selection is a flag in the layout, so that one compiled kernel serves every structure.
"""

from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.updates.class_proportions import sample_class_proportions
from skillsight.estimation.mcmc.updates.logistic_structure import (
    LogisticLayout,
    LogisticState,
    build_logistic_layout,
    initialize_logistic_state,
    sample_logistic_structure,
)
from skillsight.model import Model
from skillsight.model.parameters import ABSENT
from skillsight.numerics.jit import jit_no_alloc


class StructuralLayout(NamedTuple):
    """
    concentration  [class] of the saturated structure's Dirichlet prior; otherwise empty
    logistic       has no profiles if `is_saturated`
    """

    is_saturated: bool
    concentration: np.ndarray
    logistic: LogisticLayout


class StructuralState(NamedTuple):
    """`class_proportions` is [group, class]."""

    class_proportions: np.ndarray
    logistic: LogisticState


def build_structural_layout(model: Model) -> StructuralLayout:
    classes = model.classes
    if model.structure.is_saturated:
        concentration = model.priors.by_name["shares"].a * classes.profile_counts.astype(float)
        return StructuralLayout(True, concentration, build_logistic_layout(model, classes.profiles[:0]))
    profiles = classes.profiles[np.argsort(classes.class_index, kind="stable")]
    return StructuralLayout(False, np.empty(0), build_logistic_layout(model, profiles))


def initialize_structural_state(
    rng: np.random.Generator, model: Model, layout: StructuralLayout
) -> StructuralState:
    """Only the first iteration reads the initial proportions, so they need not match the logits."""
    logistic = initialize_logistic_state(rng, model, layout.logistic)
    return StructuralState(rng.dirichlet(model.classes.profile_counts, len(model.groups)), logistic)


def get_structural_parameters(layout: StructuralLayout, state: StructuralState) -> dict[str, np.ndarray]:
    """The arrays of `state` by their fields in `Parameters`. Those that the structure lacks are ABSENT."""
    if layout.is_saturated:
        return {"class_proportions": state.class_proportions, "difficulty": ABSENT, "slope": ABSENT}
    logistic = state.logistic
    return {"class_proportions": ABSENT, "difficulty": logistic.difficulty, "slope": logistic.slope}


@jit_no_alloc
def sample_structure(
    rng: np.random.Generator, layout: StructuralLayout, state: StructuralState, class_counts: np.ndarray
) -> None:
    """Updates the parameters and `state.class_proportions`, given `class_counts` [group, class]."""
    if layout.is_saturated:
        sample_class_proportions(rng, layout.concentration, class_counts, state.class_proportions)
    else:
        sample_logistic_structure(rng, layout.logistic, state.logistic, class_counts, state.class_proportions)
