"""The posterior of each row's attributes, averaged over draws of the parameters."""

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.class_modes import find_class_modes, find_constant_attributes, find_map_profiles
from skillsight.inference.covariates import compute_covariate_posterior
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.inference.partial_mastery import posterior as partial_mastery
from skillsight.inference.person_posterior import PersonPosterior
from skillsight.inference.sampled import sample_person_posterior
from skillsight.inference.stacked import compute_stacked_posterior
from skillsight.inference.transition import posterior as transition
from skillsight.model import Model, Parameters
from skillsight.model.structural import SaturatedTransitionStructure, TransitionStructure
from skillsight.numerics.chunks import split_rows
from skillsight.numerics.parallel import map_in_threads


def compute_person_posterior(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> PersonPosterior:
    """`draws` has the leading axis [draw]. `seed` is used only where the model has no exact likelihood."""
    if model.has_exact_likelihood:
        return _compute_exact_posterior(model, draws, encoded, threads)
    if model.covariates:
        return compute_covariate_posterior(model, draws, encoded, threads)
    if isinstance(model.structure, SaturatedTransitionStructure):
        return compute_stacked_posterior(model, draws, encoded, threads)
    if isinstance(model.structure, TransitionStructure):
        return transition.sample_person_posterior(model, draws, encoded, seed, threads)
    if model.has_partial_mastery:
        return partial_mastery.sample_person_posterior(model, draws, encoded, seed, threads)
    return sample_person_posterior(model, draws, encoded, seed, threads=threads)


def _compute_exact_posterior(
    model: Model, draws: Parameters, encoded: EncodedResponses, threads: int | None
) -> PersonPosterior:
    classes = model.classes
    probabilities = model.compute_node_probabilities(draws)
    class_proportions = model.structure.compute_class_proportions(draws)
    draw_count = len(probabilities)
    # P(profile | class) does not depend on the responses. Its axis [draw] has length 1 if it is constant.
    within_class_proportions = model.structure.split_classes(draws)
    profile_quantities = model.compute_reported_quantities(classes.profiles).T
    # E(quantity | class) [draw][group, class, quantity]
    class_quantities = [
        classes.sum_by_class(proportions[:, None] * profile_quantities).swapaxes(1, 2)
        for proportions in within_class_proportions
    ]
    modes_by_group = [
        find_class_modes(classes, proportions) for proportions in within_class_proportions.mean(0)
    ]
    is_constant_in_class = find_constant_attributes(classes)

    def summarize_rows(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """The first four fields of `PersonPosterior`, for `rows` of one group."""
        group = encoded.group[rows[0]]
        evaluator = LikelihoodEvaluator(model, encoded.take(rows))
        posterior_sum = evaluator.compute_posterior(probabilities[0], class_proportions[0])
        quantity_sum = posterior_sum @ class_quantities[0][group]
        for draw in range(1, draw_count):
            posterior = evaluator.compute_posterior(probabilities[draw], class_proportions[draw])
            posterior_sum += posterior
            quantity_sum += posterior @ class_quantities[draw % len(class_quantities)][group]
        modes = modes_by_group[group]
        mode_posterior = posterior_sum * (modes.probability / draw_count)
        map_class, map_profile, map_probability = find_map_profiles(mode_posterior, modes)
        reported_quantities = (quantity_sum / draw_count).clip(0, 1)
        return reported_quantities, map_profile, map_probability, is_constant_in_class[map_class]

    rows_by_group = [np.flatnonzero(encoded.group == group) for group in range(len(model.groups))]
    chunks = [rows[chunk] for rows in rows_by_group for chunk in split_rows(len(rows), classes.class_count)]
    original_order = np.argsort(np.concatenate(chunks), kind="stable")
    chunks_by_field = zip(*map_in_threads(summarize_rows, chunks, threads), strict=True)
    reported_quantities, map_profile, map_probability, is_identified = (
        np.concatenate(arrays)[original_order] for arrays in chunks_by_field
    )
    return PersonPosterior(reported_quantities, map_profile, map_probability, is_identified)
