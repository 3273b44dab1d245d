"""Simulates students and their responses from a model."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING, Dataset, QMatrix
from skillsight.model import partial_mastery
from skillsight.model.model import Model
from skillsight.model.parameters import ABSENT, Parameters
from skillsight.model.structural import AdministrationDesign, TransitionStructure
from skillsight.numerics.lazy_scipy import scipy


class Simulation(NamedTuple):
    """
    profiles                  bool [row, attribute], the generating profiles
    responses                 int8 [row, item_step] of MISSING, 0 and 1
    group, student, occasion  [row], as in `EncodedResponses`
    """

    profiles: np.ndarray
    responses: np.ndarray
    group: np.ndarray
    student: np.ndarray
    occasion: np.ndarray

    def to_dataset(self, model: Model) -> Dataset:
        """With several groups, the roster column "group" has their names."""
        return Dataset(
            [f"S{student + 1}" for student in self.student.tolist()],
            compute_scores(model.q, self.responses),
            model.q,
            roster={"group": [model.groups[group] for group in self.group]} if len(model.groups) > 1 else {},
            occasions=model.structure.occasions,
            occasion=self.occasion if model.structure.is_longitudinal else None,
        )


def simulate(
    model: Model, parameters: Parameters, design: AdministrationDesign | int, rng: np.random.Generator
) -> Simulation:
    """Samples from a model object, such as `result.model` at `result.estimate.point`.

    An integer `design` is a number of students who take every item on every occasion. `skillsight.simulate`
    starts from a Q-matrix or a fit instead.
    """
    if isinstance(design, int):
        design = _build_complete_design(model, design)
    profiles, sample_administration = _sample_students(model, parameters, design, rng)
    return Simulation(profiles, sample_administration(), design.group, design.student, design.occasion)


def simulate_retest(
    model: Model, parameters: Parameters, design: AdministrationDesign, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The responses [row, item_step] of the same students in two independent administrations."""
    _, sample_administration = _sample_students(model, parameters, design, rng)
    return sample_administration(), sample_administration()


def _sample_students(
    model: Model, parameters: Parameters, design: AdministrationDesign, rng: np.random.Generator
) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
    """The profiles [row, attribute], and a function that samples those students' responses."""
    if model.has_partial_mastery:
        propensities = partial_mastery.sample_propensities(parameters, design.group, rng)
        profiles = (propensities > 0) & model.attributes.has_prerequisites(propensities > 0)
        degrees = partial_mastery.compute_degrees(model, propensities, parameters.temperature)
        probabilities = partial_mastery.compute_response_probabilities(
            model, parameters.coefficients, degrees
        )
        return profiles, partial(_sample_steps, model, probabilities.T, design, rng)
    structure = model.structure
    if isinstance(structure, TransitionStructure) and structure.has_degrees:
        effects = rng.standard_normal((1 + len(model.attributes), design.student.max() + 1))
        profiles = structure.sample_profiles_at(parameters, design, effects[0], rng)
        compute_shift = partial(structure.compute_degree_shift, parameters, effects)
        return profiles, partial(sample_responses, model, parameters, profiles, design, rng, compute_shift)
    profiles = structure.sample_profiles(parameters, design, rng)
    return profiles, partial(sample_responses, model, parameters, profiles, design, rng)


def sample_responses(
    model: Model,
    parameters: Parameters,
    profiles: np.ndarray,
    design: AdministrationDesign,
    rng: np.random.Generator,
    compute_shift: Callable[[int], np.ndarray] | None = None,
) -> np.ndarray:
    """int8 [row, item_step] of students with binary `profiles` [row, attribute].

    `compute_shift` maps an item step to a term [student] that is added to its logit.
    """
    success_probabilities = model.compute_success_probabilities(parameters.coefficients)
    effect_sd = parameters.random_effect_sd
    effects = rng.normal(0, effect_sd, (design.student.max() + 1, len(effect_sd)))

    def compute_step_probabilities(step_index: int) -> np.ndarray:
        group_probabilities = success_probabilities[model.latent_group_slices[step_index]]
        probabilities = group_probabilities[model.item_models[step_index].compute_latent_groups(profiles)]
        if compute_shift:
            logits = scipy.special.logit(probabilities) + compute_shift(step_index)[design.student]
            probabilities = scipy.special.expit(logits)
        if (effect_index := model.random_effect_index[step_index]) < 0:
            return probabilities
        return scipy.special.expit(scipy.special.logit(probabilities) + effects[design.student, effect_index])

    return _sample_steps(model, map(compute_step_probabilities, range(len(model.item_models))), design, rng)


def _sample_steps(
    model: Model,
    probabilities_by_step: Iterable[np.ndarray],
    design: AdministrationDesign,
    rng: np.random.Generator,
) -> np.ndarray:
    """int8 [row, item_step]. A step is MISSING unless the previous step of its item was passed."""
    row_count = len(design.group)
    responses = np.empty((len(model.item_models), row_count), np.int8)
    for step_index, probabilities in enumerate(probabilities_by_step):
        if (model.item_models[step_index].step.step or 1) > 1:
            is_attempted = responses[step_index - 1] == 1
        else:
            is_attempted = design.responses[:, step_index] != MISSING
        responses[step_index] = np.where(is_attempted, rng.random(row_count) < probabilities, MISSING)
    return np.ascontiguousarray(responses.T)


def compute_scores(q: QMatrix, responses: np.ndarray) -> np.ndarray:
    """int8 [row, item]: the number of steps passed in `responses` [row, item_step]."""
    first_steps = [index for index, step in enumerate(q.item_steps) if (step.step or 1) == 1]
    if len(first_steps) == len(q.item_steps):
        return responses
    passed_counts = np.add.reduceat((responses == 1).astype(np.int8), first_steps, axis=1)
    return np.where(responses[:, first_steps] == MISSING, MISSING, passed_counts).astype(np.int8)


def _build_complete_design(model: Model, student_count: int) -> Simulation:
    occasion_count = len(model.structure.occasions) or 1
    student, occasion = np.divmod(np.arange(student_count * occasion_count), occasion_count)
    responses = np.zeros((len(student), len(model.item_models)), np.int8)
    return Simulation(ABSENT, responses, student % len(model.groups), student, occasion)
