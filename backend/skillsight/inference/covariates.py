"""Exact inference under a `CovariateStructure`, in which the profile distribution differs by row."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.class_modes import find_constant_attributes
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.inference.person_posterior import PersonPosterior
from skillsight.model import Model, Parameters
from skillsight.model.structural import CovariateStructure
from skillsight.numerics.chunks import split_rows
from skillsight.numerics.parallel import map_in_threads

# Limits draws × rows × (profiles + nodes) where a posterior is averaged over draws.
_MAX_POSTERIOR_VALUES = 50_000_000
_MIN_DRAW_COUNT = 20


class RowPriors(NamedTuple):
    """
    node_weights      [row, node] P(θ | covariates)
    node_proportions  [group, node, profile] P(profile | θ)
    profiles          [row, profile] P(profile | covariates)
    classes           [row, class] P(class | covariates)
    """

    node_weights: np.ndarray
    node_proportions: np.ndarray
    profiles: np.ndarray
    classes: np.ndarray


class CovariateEvaluator:
    """Evaluates one chunk of `split_covariate_rows` at many parameter values. It is not thread-safe."""

    def __init__(self, model: Model, encoded: EncodedResponses) -> None:
        assert isinstance(model.structure, CovariateStructure) and encoded.covariates is not None
        self.model = model
        self.structure = model.structure
        self.covariates = encoded.covariates
        self.rows_by_group = {group: encoded.group == group for group in np.unique(encoded.group)}
        self.likelihood = LikelihoodEvaluator(model, encoded, has_row_proportions=True)

    def compute_priors(self, effects: np.ndarray, node_proportions: np.ndarray) -> RowPriors:
        node_weights = self.structure.compute_node_weights(self.covariates @ effects)
        profiles = self.integrate_nodes(node_weights, node_proportions)
        return RowPriors(node_weights, node_proportions, profiles, self.model.classes.sum_by_class(profiles))

    def compute_point_priors(self, point: Parameters) -> RowPriors:
        node_proportions = self.structure.compute_node_proportions(self.structure.compute_node_logits(point))
        return self.compute_priors(point.covariate_effect, node_proportions)

    def integrate_nodes(self, node_weights: np.ndarray, node_values: np.ndarray) -> np.ndarray:
        """[row, profile] from `node_weights` [row, node] and `node_values` [group, node, profile]."""
        integrals = np.empty((len(node_weights), node_values.shape[-1]))
        for group, rows in self.rows_by_group.items():
            integrals[rows] = node_weights[rows] @ node_values[group]
        return integrals

    def compute_posterior(self, probabilities: np.ndarray, priors: RowPriors) -> np.ndarray:
        """P(profile | responses, covariates) [row, profile] at `probabilities` [node, latent_group]."""
        posterior_ratios = self.likelihood.compute_posterior(probabilities, priors.classes) / priors.classes
        return priors.profiles * posterior_ratios[:, self.model.classes.class_index]

    def iterate_posteriors(self, draws: Parameters) -> Iterator[np.ndarray]:
        """`compute_posterior` at each of `draws` [draw]."""
        for draw_index, probabilities in enumerate(self.model.compute_node_probabilities(draws)):
            yield self.compute_posterior(probabilities, self.compute_point_priors(draws.select(draw_index)))

    def iterate_prior_derivatives(self, point: Parameters, priors: RowPriors) -> Iterator[np.ndarray]:
        """d `priors.profiles` / d parameter: each group's difficulties and free slopes, then the effects."""
        structure = self.structure
        nodes = structure.ability_quadrature.nodes
        profiles = self.model.classes.profiles
        has_prerequisites = self.model.attributes.has_prerequisites(profiles)
        for group, mastery in enumerate(expit(structure.compute_node_logits(point))):
            weights = priors.node_weights * self.rows_by_group.get(group, np.zeros(1))[:, None]
            terms = [(attribute, -weights) for attribute in range(profiles.shape[1])]
            terms += [
                (attribute, weights * nodes) for attribute in np.flatnonzero(structure.has_slope).tolist()
            ]
            for attribute, factors in terms:
                residuals = profiles[:, attribute] - mastery[:, [attribute]] * has_prerequisites[:, attribute]
                yield factors @ (priors.node_proportions[group] * residuals)
        deviations = nodes - (priors.node_weights @ nodes)[:, None]
        mean_derivatives = self.integrate_nodes(priors.node_weights * deviations, priors.node_proportions)
        for column in self.covariates.T:
            yield mean_derivatives * column[:, None]


def split_covariate_rows(model: Model, row_count: int) -> list[slice]:
    """A row's trie nodes in the first block are not shared, and each has a value for every class."""
    return split_rows(
        row_count, 4 * len(model.classes.profiles) + len(model.structure.ability_quadrature.nodes)
    )


def thin_covariate_draws(model: Model, draws: Parameters, row_count: int) -> Parameters:
    values_per_row = len(model.classes.profiles) + len(model.structure.ability_quadrature.nodes)
    return draws.thin(max(_MIN_DRAW_COUNT, _MAX_POSTERIOR_VALUES // (row_count * values_per_row)))


def iterate_log_likelihoods(
    model: Model, draws: Parameters, encoded: EncodedResponses
) -> Iterator[np.ndarray]:
    """Consecutive chunks [row, draw] of log P(responses | covariates), without sampling weights."""
    probabilities = model.compute_node_probabilities(draws)
    for rows in split_covariate_rows(model, len(encoded.responses)):
        evaluator = CovariateEvaluator(model, encoded.take(rows))
        log_likelihoods = []
        for draw_index, node_probabilities in enumerate(probabilities):
            priors = evaluator.compute_point_priors(draws.select(draw_index))
            log_likelihoods.append(
                evaluator.likelihood.compute_log_likelihood(node_probabilities, priors.classes)
            )
        yield np.column_stack(log_likelihoods)


def compute_covariate_deviance(model: Model, point: Parameters, encoded: EncodedResponses) -> float:
    chunks = iterate_log_likelihoods(model, point.map(lambda array: array[None]), encoded)
    return -2 * float(np.concatenate(list(chunks))[:, 0] @ encoded.weight)


def iterate_mean_posteriors(
    model: Model, draws: Parameters, encoded: EncodedResponses, threads: int | None
) -> Iterator[np.ndarray]:
    """Consecutive chunks of P(profile | responses, covariates) [row, profile], averaged over `draws`."""
    draws = thin_covariate_draws(model, draws, len(encoded.responses))

    def average_chunk(rows: slice) -> np.ndarray:
        posteriors = CovariateEvaluator(model, encoded.take(rows)).iterate_posteriors(draws)
        return sum(posteriors, np.zeros(1)) / len(draws.coefficients)

    yield from map_in_threads(average_chunk, split_covariate_rows(model, len(encoded.responses)), threads)


def compute_covariate_posterior(
    model: Model, draws: Parameters, encoded: EncodedResponses, threads: int | None
) -> PersonPosterior:
    classes = model.classes
    quantities = model.compute_reported_quantities(classes.profiles)
    is_identified = find_constant_attributes(classes)[classes.class_index]
    chunks = []
    for posterior in iterate_mean_posteriors(model, draws, encoded, threads):
        mode_indices = posterior.argmax(1)
        map_profile = classes.profiles[mode_indices].astype(np.int8)
        chunks.append(
            ((posterior @ quantities).clip(0, 1), map_profile, posterior.max(1), is_identified[mode_indices])
        )
    mean_quantities, map_profiles, map_probabilities, is_map_identified = map(
        np.concatenate, zip(*chunks, strict=True)
    )
    return PersonPosterior(mean_quantities, map_profiles, map_probabilities, is_map_identified)


def iterate_covariate_mastery(
    model: Model, draws: Parameters, encoded: EncodedResponses
) -> Iterator[tuple[slice, np.ndarray]]:
    """The equivalent of `iterate_mastery_at_draws` for a model with covariates."""
    draws = thin_covariate_draws(model, draws, len(encoded.responses))
    profiles = model.classes.profiles.astype(float)
    for rows in split_covariate_rows(model, len(encoded.responses)):
        posteriors = CovariateEvaluator(model, encoded.take(rows)).iterate_posteriors(draws)
        yield rows, np.dstack([posterior @ profiles for posterior in posteriors])
