"""Exact inference under the saturated structure over occasions, through its stacked form."""

from itertools import combinations

import numpy as np
from scipy.linalg import block_diag

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.class_modes import find_class_modes, find_constant_attributes, find_map_profiles
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.inference.person_posterior import PersonPosterior
from skillsight.inference.score_vectors import find_free_classes
from skillsight.model import Model, Parameters
from skillsight.model.stacking import stack_occasions
from skillsight.model.structural import SaturatedTransitionStructure
from skillsight.numerics.chunks import split_rows
from skillsight.numerics.parallel import map_in_threads


def compute_stacked_posterior(
    model: Model, draws: Parameters, encoded: EncodedResponses, threads: int | None
) -> PersonPosterior:
    """Averages over `draws` [draw]. Every row conditions on all of its student's occasions."""
    structure = model.structure
    assert isinstance(structure, SaturatedTransitionStructure)
    stacked_model, stacked_responses = stack_occasions(model, encoded)
    probabilities = model.compute_node_probabilities(draws)
    is_present = np.zeros((len(stacked_responses.student), len(structure.occasions)), bool)
    is_present[encoded.student, encoded.occasion] = True
    classes = model.classes
    within_class_proportions = 1 / classes.profile_counts[classes.class_index]
    profile_quantities = model.compute_reported_quantities(classes.profiles).T
    class_quantities = classes.sum_by_class(within_class_proportions * profile_quantities).T
    modes = find_class_modes(classes, within_class_proportions)
    is_constant_in_class = find_constant_attributes(classes)

    def summarize_students(student_selection: slice) -> tuple[np.ndarray, ...]:
        """The fields of `PersonPosterior` up to `lost`, each [student·occasion, ...]."""
        evaluator = LikelihoodEvaluator(stacked_model, stacked_responses.take(student_selection))
        sequence_values = evaluator.compute_posterior(probabilities[0], draws.class_proportions[0])
        for draw_index in range(1, len(probabilities)):
            sequence_values += evaluator.compute_posterior(
                probabilities[draw_index], draws.class_proportions[draw_index]
            )
        sequence_values /= len(probabilities)
        marginals = [
            structure.sequence_space.sum_to_occasions(sequence_values, occasion_index)
            for occasion_index in range(len(structure.occasions))
        ]
        class_posterior = np.stack(marginals, axis=1).reshape(-1, classes.class_count)
        map_class, map_profile, map_probability = find_map_profiles(
            class_posterior * modes.probability, modes
        )
        change_probabilities = _compute_changes(
            structure, sequence_values, is_present[student_selection]
        ).clip(0, 1)
        return (
            (class_posterior @ class_quantities).clip(0, 1),
            map_profile,
            map_probability,
            is_constant_in_class[map_class],
            change_probabilities[..., 0, 1].reshape(len(class_posterior), -1),
            change_probabilities[..., 1, 0].reshape(len(class_posterior), -1),
        )

    chunks = split_rows(len(is_present), stacked_model.classes.class_count)
    chunks_by_field = zip(*map_in_threads(summarize_students, chunks, threads), strict=True)
    rows = encoded.student * len(structure.occasions) + encoded.occasion
    return PersonPosterior(*(np.concatenate(arrays)[rows] for arrays in chunks_by_field))


def compute_transition_jacobian(model: Model, point: Parameters, encoded: EncodedResponses) -> np.ndarray:
    """d `compute_transition_tables` / d parameter [parameter, table cell], as in the score vectors."""
    structure = model.structure
    assert isinstance(structure, SaturatedTransitionStructure)
    blocks = [np.empty((len(point.coefficients), 0))]
    for proportions, tables in zip(
        point.class_proportions, structure.compute_transition_tables(point), strict=True
    ):
        is_free = find_free_classes(proportions, encoded.student.max() + 1)
        # [attribute, state, occasion, sequence]
        states = structure.state_probabilities[..., structure.sequence_space.class_sequences[:, is_free]]
        sequence_values = np.einsum("katc,kbtc->ctkab", states[:, :, :-1], states[:, :, 1:])
        # The parameters are the logarithms of the unnormalized proportions.
        blocks.append(
            proportions[is_free, None] * (sequence_values - tables).reshape(len(sequence_values), -1)
        )
    return block_diag(*blocks)


def _compute_changes(
    structure: SaturatedTransitionStructure, sequence_values: np.ndarray, is_present: np.ndarray
) -> np.ndarray:
    """[student, occasion, attribute, earlier state, later state] since the last occasion with `is_present`.

    It is NaN on a student's first occasion and on absences.
    """
    change_probabilities = np.full((*is_present.shape, len(structure.space.attributes), 2, 2), np.nan)
    for earlier_occasion, later_occasion in combinations(range(is_present.shape[1]), 2):
        is_absent_between = ~is_present[:, earlier_occasion + 1 : later_occasion].any(1)
        student_selection = (
            is_present[:, earlier_occasion] & is_present[:, later_occasion] & is_absent_between
        )
        change_probabilities[student_selection, later_occasion] = structure.tabulate_changes(
            sequence_values[student_selection], earlier_occasion, later_occasion
        )
    return change_probabilities
