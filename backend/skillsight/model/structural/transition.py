"""The transition structure: given a student's θ ~ N(0, 1), each attribute is a two-state Markov chain.

An attribute's chain u starts on the first occasion that assesses it or an attribute that requires it:

    logit P(u = 1 at the start)  = slope·θ − difficulty
    logit P(u = 1 | previous 0)  = gain_logit + transition_slope[0]·θ
    logit P(u = 0 | previous 1)  = loss_logit + transition_slope[1]·θ

Before its start, u has the value of its start. An attribute is mastered where its own chain and those of
its prerequisites are 1. The axis [transition] lists, attribute by attribute, every pair of consecutive
occasions from the start on. All groups have the same slopes. `transition_priors.py` has the priors.

With `has_degrees`, students with the same attributes differ in degree. The logit of a correct response adds

    degree_sd[0]·θ + degree_sd[1]·mean(ε over the item's attributes) + anchor_sd·γ

where ε [student, attribute] and γ [student, anchor] are N(0, 1) and the same on every occasion. All anchors
have one `anchor_sd`. Without `has_degrees` there are no such effects, and the model has no anchors.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np

from skillsight.errors import InputError
from skillsight.model.attributes import STRATEGY
from skillsight.model.latent_classes import ProfileSpace
from skillsight.model.parameters import ABSENT, LabeledDraws, Parameters
from skillsight.model.priors import Prior
from skillsight.model.quadrature import ABILITY_QUADRATURE
from skillsight.model.structural.base import AdministrationDesign, StructuralModel
from skillsight.model.structural.higher_order import HigherOrderStructure
from skillsight.numerics.lazy_scipy import scipy

# The bounds on the time between two occasions, relative to the median time.
_RELATIVE_INTERVAL_RANGE = (1 / 8, 16)
_MIN_MARGINAL_PROBABILITY = 1e-6


class OccasionSchedule(NamedTuple):
    """
    first_occasions  [skill] the first occasion with a response that requires it, or else the last occasion
    dates            [occasion] each date, or None where it is unknown; empty if none is known
    """

    first_occasions: tuple[int, ...] = ()
    dates: tuple[date | None, ...] = ()


EMPTY_SCHEDULE = OccasionSchedule()


@dataclass(frozen=True, eq=False)
class TransitionStructure(StructuralModel):
    name: ClassVar[str] = "transition"
    prior_names: ClassVar[tuple[str, ...]] = ()
    is_longitudinal: ClassVar[bool] = True
    ability_quadrature = ABILITY_QUADRATURE

    schedule: OccasionSchedule = EMPTY_SCHEDULE
    has_degrees: bool = False

    def __post_init__(self) -> None:
        if self.space.q.testlets or STRATEGY in self.space.attributes.skill:
            raise InputError(
                "Option structure: the transition structure takes neither testlets nor a kept strategy. "
                "Leave the structure on auto, or choose higher-order."
            )
        first_occasions, dates = self.schedule
        is_valid = len(first_occasions) == len(self.space.q.skills) and len(dates) in (0, len(self.occasions))
        if not is_valid or not set(first_occasions) <= set(range(len(self.occasions))):
            raise ValueError(f"{self.schedule} does not match the skills and the occasions")

    @property
    def has_anchor_effects(self) -> bool:  # type: ignore[override]
        return self.has_degrees

    @property
    def default_priors(self) -> dict[str, Prior]:
        names = ("guess", "partial", "slip") if self.has_degrees else ()
        return dict.fromkeys(names, Prior("logitnormal", hyperprior="partial"))

    @cached_property
    def has_slope(self) -> np.ndarray:
        return np.ones(len(self.space.attributes), bool)

    @cached_property
    def closure(self) -> np.ndarray:
        """bool [attribute, attribute]: whether the column is the row's attribute or a prerequisite of it."""
        return self.space.attributes.prerequisites | np.eye(len(self.space.attributes), dtype=bool)

    @cached_property
    def start_occasion(self) -> np.ndarray:
        """[attribute]"""
        first_occasion = np.array(self.schedule.first_occasions)[self.space.attributes.skill]
        return np.where(self.closure, first_occasion[:, None], len(self.occasions)).min(0)

    @cached_property
    def transitions(self) -> tuple[np.ndarray, np.ndarray]:
        """The attribute [transition] and the earlier occasion [transition]."""
        attribute, occasion = np.nonzero(self.start_occasion[:, None] <= np.arange(len(self.occasions) - 1))
        return attribute, occasion

    @cached_property
    def log_intervals(self) -> np.ndarray:
        """[occasion − 1] log(days to the next occasion / their median); 0 where either date is unknown."""
        interval_days = np.diff(
            [occasion_date.toordinal() if occasion_date else np.nan for occasion_date in self.schedule.dates]
        )
        if not (interval_days > 0).any():
            return np.zeros(len(self.occasions) - 1)
        return np.nan_to_num(
            np.log(
                (interval_days / np.median(interval_days[interval_days > 0])).clip(*_RELATIVE_INTERVAL_RANGE)
            )
        )

    @property
    def parameter_shapes(self) -> dict[str, tuple[int, ...]]:
        initial_shape = (len(self.groups), len(self.space.attributes))
        rate_shape = (len(self.groups), len(self.transitions[0]))
        return {
            "difficulty": initial_shape,
            "slope": initial_shape,
            "gain_logit": rate_shape,
            "loss_logit": rate_shape,
            "transition_slope": (2,),
            "degree_sd": (2 * self.has_degrees,),
        }

    def count_parameters(self, identified: bool = False) -> int:
        attribute_count = len(self.space.attributes)
        intercept_count = (attribute_count + 2 * len(self.transitions[0])) * len(self.groups)
        return intercept_count + attribute_count + 2 + 2 * self.has_degrees

    def compute_transition_tables(self, parameters: Parameters) -> np.ndarray:
        """P(earlier, later) [..., group, occasion − 1, attribute, earlier, later]; NaN before the start."""
        nodes, weights = self.ability_quadrature
        tables = []
        previous_mastery = None
        for mastery, retention in self._iterate_marginals(parameters, nodes[:, None, None]):
            current_mastery = np.tensordot(mastery, weights, (-3, 0))
            if previous_mastery is not None:
                joint_mastery = np.tensordot(retention, weights, (-3, 0))
                cells = [
                    1 - previous_mastery - current_mastery + joint_mastery,
                    current_mastery - joint_mastery,
                    previous_mastery - joint_mastery,
                    joint_mastery,
                ]
                tables.append(np.stack(cells, axis=-1).reshape(*joint_mastery.shape, 2, 2).clip(min=0))
            previous_mastery = current_mastery
        stacked_tables = np.stack(tables, axis=-4)
        stacked_tables[..., np.arange(len(tables))[:, None] < self.start_occasion, :, :] = np.nan
        return stacked_tables

    def sample_profiles(
        self, parameters: Parameters, design: AdministrationDesign, rng: np.random.Generator
    ) -> np.ndarray:
        ability = rng.standard_normal(design.student.max() + 1)
        return self.sample_profiles_at(parameters, design, ability, rng)

    def sample_profiles_at(
        self,
        parameters: Parameters,
        design: AdministrationDesign,
        ability: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """bool [row, attribute] of students with `ability` [student]."""
        group = find_student_groups(design)
        student_parameters = self.mix_groups(parameters, np.eye(len(self.groups))[group], self.space)
        initial_probabilities = self._compute_initial_probabilities(student_parameters, ability[:, None])
        states = [rng.random(initial_probabilities.shape) < initial_probabilities]
        for gain, loss in self._iterate_rates(student_parameters, ability[:, None]):
            states.append(rng.random(initial_probabilities.shape) < np.where(states[-1], 1 - loss, gain))
        chains = np.array(states)[design.occasion, design.student]
        return chains & self.space.attributes.has_prerequisites(chains)

    def compute_degree_shift(self, parameters: Parameters, effects: np.ndarray, item_step: int) -> np.ndarray:
        """The term [..., student] that θ and ε add to a logit. `effects` is [..., θ and each ε, student]."""
        attributes = np.array(self.space.item_models[item_step].attributes)
        ability_sd, skill_sd = np.moveaxis(parameters.degree_sd, -1, 0)[..., None]
        return ability_sd * effects[..., 0, :] + skill_sd * effects[..., 1 + attributes, :].mean(-2)

    def mix_groups(self, parameters: Parameters, weights: np.ndarray, space: ProfileSpace) -> Parameters:
        names = ("difficulty", "slope", "gain_logit", "loss_logit")
        arrays = {name: getattr(parameters, name) for name in names}
        return parameters._replace(**{name: weights @ array for name, array in arrays.items() if array.size})

    def label_draws(self, draws: Parameters) -> dict[str, LabeledDraws]:
        names = list(self.space.attributes.names)
        return {
            "difficulty": self._label_by_group(draws.difficulty, "skill", names),
            "slope": LabeledDraws(draws.slope[:, :, 0], {"skill": names}),
        }

    def label_occasion_draws(self, draws: Parameters) -> dict[str, LabeledDraws]:
        labels = [
            f"{self.space.attributes.names[attribute]}, {self.occasions[occasion + 1]}"
            for attribute, occasion in zip(*self.transitions, strict=True)
        ]
        variables = {
            name: self._label_by_group(values, "transition", labels)
            for name, values in [("gain_logit", draws.gain_logit), ("loss_logit", draws.loss_logit)]
            if labels
        }
        variables |= _label_scalars(("gain_slope", "loss_slope"), draws.transition_slope)
        if self.has_degrees:
            variables |= _label_scalars(("ability_effect", "degree_sd"), draws.degree_sd)
        return variables

    def summarize(self, point: Parameters) -> list[dict[str, Any]]:
        """The difficulty and slope of each attribute on its first occasion."""
        return HigherOrderStructure(self.space, self.groups).summarize(point)

    def summarize_occasions(self, point: Parameters) -> list[dict[str, Any]]:
        return [{"occasion": name} for name in self.occasions]

    def to_cross_sectional(self, point: Parameters) -> tuple[StructuralModel, Parameters]:
        """Each chain's logit is approximated by a line in θ, by weighted least squares."""
        groups = self._list_group_occasions()
        nodes, node_weights = self.ability_quadrature
        ability = nodes[:, None, None]
        chains = [mastery for mastery, _ in self._iterate_chain_marginals(point, ability)]
        # [node, group · occasion, attribute]
        mastery = np.stack(chains, axis=2).reshape(len(nodes), len(groups), -1)
        mastery = mastery.clip(_MIN_MARGINAL_PROBABILITY, 1 - _MIN_MARGINAL_PROBABILITY)
        logits = scipy.special.logit(mastery)
        weights = node_weights[:, None, None] * mastery * (1 - mastery)
        weights /= weights.sum(0)
        mean_ability = (weights * ability).sum(0)
        deviations = ability - mean_ability
        slope = (weights * deviations * logits).sum(0) / (weights * deviations**2).sum(0)
        cross_sectional_point = point._replace(
            difficulty=slope * mean_ability - (weights * logits).sum(0),
            slope=slope,
            gain_logit=ABSENT,
            loss_logit=ABSENT,
            transition_slope=ABSENT,
            degree_sd=ABSENT,
        )
        return HigherOrderStructure(self.space, groups), cross_sectional_point

    def compute_profile_proportions(self, parameters: Parameters) -> NoReturn:
        raise TypeError("Each occasion has its own profile distribution. Use to_cross_sectional.")

    compute_class_proportions = split_classes = compute_class_jacobian = compute_profile_proportions

    def _compute_initial_probabilities(self, parameters: Parameters, ability: np.ndarray) -> np.ndarray:
        return scipy.special.expit(parameters.slope * ability - parameters.difficulty)

    def _iterate_rates(
        self, parameters: Parameters, ability: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """P(gain) and P(loss) [..., group, attribute] between consecutive occasions; 0 before the start."""
        attribute, earlier_occasion = self.transitions
        slopes = np.moveaxis(parameters.transition_slope, -1, 0)[..., None, None]
        shape = np.broadcast_shapes(parameters.difficulty.shape, ability.shape)
        for occasion in range(len(self.occasions) - 1):
            rates = np.zeros((2, *shape))
            if (indices := np.flatnonzero(earlier_occasion == occasion)).size:
                for rate, logit, slope in zip(
                    rates, (parameters.gain_logit, parameters.loss_logit), slopes, strict=True
                ):
                    rate[..., attribute[indices]] = scipy.special.expit(logit[..., indices] + slope * ability)
            yield rates[0], rates[1]

    def _iterate_chain_marginals(
        self, parameters: Parameters, ability: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """P(u = 1) and P(u = previous u = 1) [..., node, group, attribute] on each occasion."""
        node_axis = parameters.transition_slope.ndim - 1
        node_parameters = parameters.map(lambda array: np.expand_dims(array, node_axis))
        mastery = self._compute_initial_probabilities(node_parameters, ability)
        yield mastery, mastery
        for gain, loss in self._iterate_rates(node_parameters, ability):
            retention = mastery * (1 - loss)
            mastery = retention + (1 - mastery) * gain
            yield mastery, retention

    def _iterate_marginals(
        self, parameters: Parameters, ability: np.ndarray
    ) -> Iterator[Sequence[np.ndarray]]:
        """As `_iterate_chain_marginals`, for the attributes. Given θ, the chains are independent."""
        for marginals in self._iterate_chain_marginals(parameters, ability):
            if self.space.attributes.prerequisites.any():
                yield [np.exp(np.log(array.clip(min=1e-300)) @ self.closure.T) for array in marginals]
            else:
                yield marginals


def find_student_groups(design: AdministrationDesign) -> np.ndarray:
    """[student] the group of each student's latest row."""
    group = np.zeros(design.student.max() + 1, int)
    sort_order = np.argsort(design.occasion, kind="stable")
    group[design.student[sort_order]] = design.group[sort_order]
    return group


def _label_scalars(names: Sequence[str], values: np.ndarray) -> dict[str, LabeledDraws]:
    return {name: LabeledDraws(values[..., index], {}) for index, name in enumerate(names)}
