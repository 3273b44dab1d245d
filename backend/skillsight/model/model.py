"""A complete model: item models, a structural model, random effects and priors."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from skillsight.data import QMatrix
from skillsight.data.covariates import Covariate
from skillsight.model.attributes import AttributeSpace
from skillsight.model.latent_classes import LatentClasses, ProfileSpace
from skillsight.model.measurement import ItemModel, Term
from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.model.parameters import Parameters
from skillsight.model.priors import Priors
from skillsight.model.quadrature import EFFECT_QUADRATURE, SINGLE_NODE, QuadratureRule
from skillsight.model.structural import CovariateStructure, StructuralModel
from skillsight.numerics.lazy_scipy import scipy


@dataclass(frozen=True, eq=False)
class Model:
    """The axes [coefficient] and [latent_group] concatenate the terms and latent groups of all item steps.

    anchors  the item steps outside testlets that some student answers on several occasions. A repeated
             step in a testlet needs no anchor effect, since the testlet's effect persists over occasions
    has_partial_mastery  items depend on degrees of mastery, as `partial_mastery.py` defines. The methods
             that take only coefficients then describe students whose degrees are exactly 0 or 1
    """

    structure: StructuralModel
    monotone: bool
    priors: Priors
    anchors: tuple[int, ...] = ()
    has_partial_mastery: bool = False

    @property
    def space(self) -> ProfileSpace:
        return self.structure.space

    @property
    def q(self) -> QMatrix:
        return self.space.q

    @property
    def attributes(self) -> AttributeSpace:
        return self.space.attributes

    @property
    def item_models(self) -> tuple[ItemModel, ...]:
        """[item_step]"""
        return self.space.item_models

    @property
    def classes(self) -> LatentClasses:
        return self.space.classes

    @property
    def groups(self) -> tuple[str, ...]:
        return self.structure.groups

    @property
    def covariates(self) -> tuple[Covariate, ...]:
        return self.structure.covariates if isinstance(self.structure, CovariateStructure) else ()

    @property
    def has_enumerable_profiles(self) -> bool:
        """Whether the population is one distribution over enumerated profiles."""
        return not self.structure.is_longitudinal and self.space.is_enumerable

    @property
    def has_exact_likelihood(self) -> bool:
        """Whether a student's marginal likelihood is a sum over classes at their group's proportions."""
        return self.has_enumerable_profiles and not self.has_partial_mastery and not self.covariates

    @property
    def has_exact_student_likelihood(self) -> bool:
        """Whether the likelihood is an exact sum, if need be after `stack_occasions` or by row."""
        return self.has_exact_likelihood or self.structure.is_saturated or bool(self.covariates)

    @property
    def item_model_name(self) -> str | dict[str, str]:
        """The name of the item model, or the name for each item where they differ."""
        names = {item_model.step.item: item_model.type_name for item_model in self.item_models}
        return names if len(set(names.values())) > 1 else self.item_models[0].type_name

    @cached_property
    def terms(self) -> list[Term]:
        """[coefficient]"""
        return [term for item_model in self.item_models for term in item_model.design.terms]

    @cached_property
    def is_fixed(self) -> np.ndarray:
        """bool [coefficient]"""
        return np.concatenate([item_model.is_fixed for item_model in self.item_models])

    @cached_property
    def parameter_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each field of `Parameters` that is not ABSENT."""
        shapes = {
            "coefficients": (len(self.terms),),
            **self.structure.parameter_shapes,
            "testlet_sd": (len(self.q.testlets),),
            "anchor_sd": (len(self.anchors),),
            "temperature": (int(self.has_partial_mastery),),
        }
        return {name: shape for name, shape in shapes.items() if all(shape)}

    @cached_property
    def latent_group_offsets(self) -> np.ndarray:
        """[item_step + 1]"""
        return np.array([0, *accumulate(len(item_model.design.matrix) for item_model in self.item_models)])

    @cached_property
    def coefficient_offsets(self) -> np.ndarray:
        """[item_step + 1]"""
        return np.array([0, *accumulate(len(item_model.design.terms) for item_model in self.item_models)])

    @cached_property
    def latent_group_slices(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.latent_group_offsets.tolist())]

    @cached_property
    def coefficient_slices(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.coefficient_offsets.tolist())]

    @cached_property
    def latent_group_index(self) -> np.ndarray:
        """[item_step, class] index into the axis [latent_group]."""
        return self.classes.latent_group + self.latent_group_offsets[:-1, None]

    @cached_property
    def testlet_index(self) -> np.ndarray:
        """[item_step]; -1 outside testlets."""
        return np.array([item_model.testlet for item_model in self.item_models])

    @cached_property
    def random_effect_index(self) -> np.ndarray:
        """[item_step] index into the testlets' and then the anchors' effects; -1 for none."""
        effect_index = self.testlet_index.copy()
        effect_index[list(self.anchors)] = len(self.q.testlets) + np.arange(len(self.anchors))
        return effect_index

    @property
    def random_effect_count(self) -> int:
        return len(self.q.testlets) + len(self.anchors)

    @property
    def effect_quadrature(self) -> QuadratureRule:
        return EFFECT_QUADRATURE if self.random_effect_count else SINGLE_NODE

    def compute_success_probabilities(self, coefficients: np.ndarray) -> np.ndarray:
        """[..., latent_group] from `coefficients` [..., coefficient], with the random effects at 0."""
        designs = (item_model.design for item_model in self.item_models)
        probabilities = [
            design.link.compute_probabilities(design.matrix, coefficients[..., coefficient_slice])
            for design, coefficient_slice in zip(designs, self.coefficient_slices, strict=True)
        ]
        return np.concatenate(probabilities, axis=-1).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)

    def compute_node_probabilities(self, parameters: Parameters) -> np.ndarray:
        """Success probabilities [..., node, latent_group] at each node of `effect_quadrature`."""
        probabilities = self.compute_success_probabilities(parameters.coefficients)[..., None, :]
        if not self.random_effect_count:
            return probabilities
        effect_index = np.repeat(self.random_effect_index, np.diff(self.latent_group_offsets))
        effect_sd = parameters.random_effect_sd[..., effect_index] * (effect_index >= 0)
        effects = effect_sd[..., None, :] * EFFECT_QUADRATURE.nodes[:, None]
        logits = np.log(probabilities / (1 - probabilities)) + effects
        return scipy.special.expit(logits).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)

    def to_native_parameters(self, coefficients: np.ndarray) -> np.ndarray:
        """[..., coefficient] as the literature reports them: slips, penalties and so on."""
        native_values = [term.to_native(coefficients[..., index]) for index, term in enumerate(self.terms)]
        return np.stack(native_values, axis=-1)

    def compute_guess_and_slip(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each [..., item_step]: P(correct | no attribute) and P(incorrect | all attributes)."""
        probabilities = self.compute_success_probabilities(coefficients)
        no_mastery_groups = self.latent_group_offsets[:-1]
        full_mastery_groups = no_mastery_groups + [
            item_model.design.full_mastery_group for item_model in self.item_models
        ]
        return probabilities[..., no_mastery_groups], 1 - probabilities[..., full_mastery_groups]

    def compute_reported_quantities(self, profiles: np.ndarray) -> np.ndarray:
        """[..., attribute + strategy]: the functions of `profiles` whose posterior means are reported.

        The attribute indicators are followed by each strategy's coverage: the proportion of its items
        whose attributes are all mastered.
        """
        quantities = [profiles]
        for strategy in self.q.strategies:
            is_solvable = [
                profiles[..., self.attributes.find_required(row.required_levels)].all(-1, keepdims=True)
                for step in self.q.item_steps
                for row in step.rows
                if row.strategy == strategy and len(step.rows) > 1
            ]
            quantities.append(np.mean(is_solvable, axis=0))
        return np.concatenate(quantities, axis=-1, dtype=float)

    def count_parameters(self, identified: bool = False) -> int:
        """The free parameters. With `identified`, the profiles of a class count once."""
        count = int((~self.is_fixed).sum()) + self.structure.count_parameters(identified)
        count += self.random_effect_count
        if not self.has_partial_mastery:
            return count
        # With two attributes, the additive column is the mean of the conjunctive and disjunctive ones.
        return count + 1 - sum(len(item_model.attributes) == 2 for item_model in self.item_models)
