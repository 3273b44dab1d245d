"""A model at one value of its parameters, with the rows of its data treated as independent students."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from skillsight import inference
from skillsight.data.encoding import EncodedResponses
from skillsight.evaluation.analysis_result import UndefinedStatisticError
from skillsight.evaluation.responses import subsample_rows
from skillsight.model import Link, Model, Parameters
from skillsight.model.attributes import STRATEGY
from skillsight.model.parameters import ABSENT
from skillsight.numerics.chunks import split_rows
from skillsight.results.result import Result

_SAMPLED_PROFILE_COUNT = 2**15
_IMPUTATION_COUNT = 20

# Marginalizing over a normal effect of variance v divides logistic coefficients by about sqrt(1 + 0.346 v).
_ATTENUATION = 0.346


class ProfileDistribution(NamedTuple):
    """bool `profiles` [profile, attribute] and their `proportions` [profile] in one group."""

    profiles: np.ndarray
    proportions: np.ndarray


class PointEstimateContext(NamedTuple):
    """`mastery` [row, attribute] approximates the posterior of a model without an exact likelihood."""

    model: Model
    point: Parameters
    encoded: EncodedResponses
    mastery: np.ndarray | None = None

    @property
    def step_names(self) -> list[str]:
        return list_step_names(self.model)

    @property
    def row_count(self) -> int:
        return len(self.encoded.responses)

    def require_enumerable(self, method_name: str) -> None:
        if not self.model.has_exact_likelihood:
            skill_count = len(self.model.q.skills)
            raise UndefinedStatisticError(
                f"{method_name} needs every profile listed, and {skill_count} skills make too many."
            )

    def subsample(self, max_count: int) -> tuple[Self, list[str]]:
        """The context of at most `max_count` rows, and the notes of `subsample_rows`."""
        if self.row_count <= max_count:
            return self, []
        rows, notes = subsample_rows(self.row_count, max_count)
        mastery = None if self.mastery is None else self.mastery[rows]
        return self._replace(encoded=self.encoded.take(rows), mastery=mastery), notes

    def compute_group_proportions(self) -> np.ndarray:
        weights = self.encoded.weight
        return np.bincount(self.encoded.group, weights, len(self.model.groups)) / weights.sum()

    def get_profile_distribution(self, group: int) -> ProfileDistribution:
        """Exact if the profiles are enumerable, and otherwise a Monte Carlo sample."""
        structure = self.model.structure
        if self.model.has_exact_likelihood:
            proportions = structure.compute_profile_proportions(self.point)[group]
            return ProfileDistribution(self.model.classes.profiles, proportions)
        if self.model.covariates:
            draws = self.point.map(lambda array: array[None])
            by_group = structure.compute_sample_proportions(draws, self.encoded)
            return ProfileDistribution(self.model.classes.profiles, by_group[group])
        design = self.encoded.take(np.zeros(_SAMPLED_PROFILE_COUNT, int))
        design = design._replace(group=np.full(_SAMPLED_PROFILE_COUNT, group))
        profiles = structure.sample_profiles(self.point, design, np.random.default_rng(group))
        return ProfileDistribution(profiles, np.full(len(profiles), 1 / len(profiles)))

    def get_class_distribution(self, group: int) -> tuple[np.ndarray, np.ndarray]:
        """The latent groups [item_step, class] and proportions [class] of classes or sampled profiles."""
        if self.model.has_exact_likelihood:
            class_proportions = self.model.structure.compute_class_proportions(self.point)
            return self.model.latent_group_index, class_proportions[group]
        profiles, proportions = self.get_profile_distribution(group)
        return self._compute_latent_groups(profiles), proportions

    def compute_marginal_probabilities(self) -> np.ndarray:
        """The success probabilities [latent_group], marginalized over the testlet effect."""
        return self.model.effect_quadrature.weights @ self.model.compute_node_probabilities(self.point)

    def compute_class_posterior(self, responses: np.ndarray) -> np.ndarray:
        """P(class | responses) [row, class], with `responses` in place of those of `encoded`."""
        evaluator = inference.LikelihoodEvaluator(self.model, self.encoded._replace(responses=responses))
        class_proportions = self.model.structure.compute_class_proportions(self.point)
        return evaluator.compute_posterior(
            self.model.compute_node_probabilities(self.point), class_proportions
        )

    def iterate_expected_responses(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yields chunks of rows with their posterior mean success probabilities [row, item_step]."""
        probabilities = self.compute_marginal_probabilities()
        if self.mastery is None:
            for rows, posterior in inference.iterate_posteriors(self.model, self.point, self.encoded):
                yield rows, posterior @ probabilities[self.model.latent_group_index].T
            return
        rng = np.random.default_rng(0)
        for rows in split_rows(self.row_count, _IMPUTATION_COUNT * len(self.model.item_models)):
            profiles = rng.random((_IMPUTATION_COUNT, *self.mastery[rows].shape)) < self.mastery[rows]
            yield rows, probabilities[self._compute_latent_groups(profiles)].mean(1).T

    def iterate_map_latent_groups(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yields chunks of rows with the latent groups [row, item_step] of their MAP class."""
        if self.mastery is None:
            for rows, posterior in inference.iterate_posteriors(self.model, self.point, self.encoded):
                yield rows, self.model.latent_group_index.T[posterior.argmax(1)]
            return
        for rows in split_rows(*self.encoded.responses.shape):
            yield rows, self._compute_latent_groups(self.mastery[rows] > 0.5).T

    def _compute_latent_groups(self, profiles: np.ndarray) -> np.ndarray:
        """[item_step, ...] from `profiles` [..., attribute], less attributes with unmet prerequisites."""
        profiles = profiles & self.model.attributes.has_prerequisites(profiles)
        steps = zip(self.model.item_models, self.model.latent_group_offsets[:-1], strict=True)
        return np.stack([offset + item_model.compute_latent_groups(profiles) for item_model, offset in steps])


def list_step_names(model: Model) -> list[str]:
    return [item_model.step.name for item_model in model.item_models]


def build_point_context(result: Result) -> PointEstimateContext:
    context = PointEstimateContext(result.model, result.estimate.point, result.encoded)
    if result.model.structure.is_longitudinal:
        context = _convert_occasions_to_groups(context)
    if context.model.has_exact_likelihood:
        return context
    return context._replace(mastery=_compute_attribute_mastery(result))


def _compute_attribute_mastery(result: Result) -> np.ndarray:
    """P(attribute) [row, attribute], from the diagnosis's probabilities by skill."""
    diagnosis = result.diagnosis
    skill_by_attribute = result.model.attributes.skill
    columns = []
    for skill in dict.fromkeys(skill_by_attribute.tolist()):
        if skill == STRATEGY:
            assert diagnosis.strategy_choice is not None
            level_probabilities = diagnosis.strategy_choice
        elif diagnosis.levels is not None:
            level_probabilities = diagnosis.levels[:, skill]
        else:
            columns.append(diagnosis.mastery[:, [skill]])
            continue
        attribute_count = np.count_nonzero(skill_by_attribute == skill)
        columns.append(1 - level_probabilities.cumsum(1)[:, :attribute_count])
    return np.hstack(columns)


def _convert_occasions_to_groups(context: PointEstimateContext) -> PointEstimateContext:
    """Marginally, an occasion is a group, and an anchor's random effect attenuates its coefficients."""
    model, point, encoded, _ = context
    coefficients = point.coefficients.copy()
    probabilities = model.effect_quadrature.weights @ model.compute_node_probabilities(point)
    for step_index, effect_sd in zip(model.anchors, point.anchor_sd, strict=True):
        design = model.item_models[step_index].design
        step_coefficients = coefficients[model.coefficient_slices[step_index]]
        if design.link is Link.LOGIT:
            step_coefficients /= np.sqrt(1 + _ATTENUATION * effect_sd**2)
        else:
            step_coefficients[:] = design.fit_coefficients(
                probabilities[model.latent_group_slices[step_index]]
            )
    structure, point = model.structure.to_cross_sectional(point)
    return PointEstimateContext(
        replace(model, structure=structure, anchors=()),
        point._replace(coefficients=coefficients, anchor_sd=ABSENT),
        encoded._replace(
            group=encoded.group * len(model.structure.occasions) + encoded.occasion,
            student=np.arange(context.row_count),
            occasion=np.zeros_like(encoded.occasion),
        ),
    )
