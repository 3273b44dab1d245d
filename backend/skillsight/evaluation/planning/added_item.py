"""The gain in classification accuracy from one additional conjunctive item, at the generating parameters."""

from itertools import combinations

import numpy as np

from skillsight import inference
from skillsight.data.encoding import EncodedResponses
from skillsight.evaluation.planning.generating_model import GeneratingModel
from skillsight.evaluation.point_estimate import PointEstimateContext
from skillsight.evaluation.qmatrix.changes import AttributeSet
from skillsight.evaluation.settings import PopulationSettings
from skillsight.model.simulate import simulate

_MAX_EXACT_PROFILES = 1024
_STUDENT_COUNT = 4000
# Used where each student's posterior requires sampling.
_SAMPLED_STUDENT_COUNT = 500


def compute_accuracy_gains(
    generating_model: GeneratingModel, settings: PopulationSettings
) -> dict[AttributeSet, np.ndarray]:
    """The gains [attribute] by the attributes of the added item.

    The expectation over the added response is exact, so that Monte Carlo error does not mask small gains.
    """
    model, point = generating_model
    student_count = _STUDENT_COUNT if model.has_exact_likelihood else _SAMPLED_STUDENT_COUNT
    simulation = simulate(model, point, student_count, np.random.default_rng(settings.seed))
    encoded = EncodedResponses(
        simulation.responses,
        simulation.group,
        np.ones(student_count),
        simulation.student,
        simulation.occasion,
    )
    attributes = range(len(model.attributes))
    candidates: list[AttributeSet] = [(attribute,) for attribute in attributes]
    is_exact = model.has_exact_likelihood and len(model.classes.profiles) <= _MAX_EXACT_PROFILES
    if is_exact:
        profiles = model.classes.profiles
        class_posterior = PointEstimateContext(model, point, encoded).compute_class_posterior(
            encoded.responses
        )
        posterior = class_posterior[:, model.classes.class_index] * model.structure.split_classes(point)[0]
        mastery = posterior @ profiles
        candidates += [
            pair
            for pair in combinations(attributes, 2)
            if not model.attributes.select_prerequisite_pairs(list(pair))
        ]
    else:
        draws = point.map(lambda values: values[None])
        person_posterior = inference.compute_person_posterior(model, draws, encoded, settings.seed, None)
        mastery = person_posterior.reported_quantities[:, : len(attributes)]

    # The accuracy of the Bayes classifier is (1 + |margin|) / 2, for margin = P(mastered) − P(not mastered).
    margin = 2 * mastery - 1
    discrimination = 1 - settings.slip - settings.guess
    gains = {}
    for candidate in candidates:
        # P(the ideal response is 1, and the attribute is mastered) [row, attribute]
        if is_exact:
            joint_probabilities = posterior @ (profiles[:, candidate].all(1)[:, None] & profiles)
        else:  # The attributes are approximated as independent given the responses.
            joint_probabilities = mastery[:, candidate] * np.where(np.isin(attributes, candidate), 1, mastery)
        correct_margin = settings.guess * margin + discrimination * (
            2 * joint_probabilities - joint_probabilities[:, candidate[:1]]
        )
        incorrect_margin = margin - correct_margin
        gains[candidate] = (np.abs(correct_margin) + np.abs(incorrect_margin) - np.abs(margin)).mean(0) / 2
    return gains
