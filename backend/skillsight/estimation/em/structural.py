"""The parts of EM that depend on the structural model, selected by its class."""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy

from skillsight.data import MISSING
from skillsight.estimation.em.buffers import ParameterBuffers
from skillsight.estimation.em.regressions import Regression, build_attribute_spec, convert_prior
from skillsight.estimation.em.structural_kernels import StructuralWorkspace, update_logistic_proportions
from skillsight.inference.kernels.pattern_likelihoods import allocate_workspace
from skillsight.inference.kernels.response_trie import ResponseTrie, build_trie_from_arrays
from skillsight.model import Model, Parameters, StructuralModel
from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.model.parameters import ABSENT
from skillsight.model.priors import UNIFORM
from skillsight.model.quadrature import SINGLE_NODE
from skillsight.model.structural import (
    CovariateStructure,
    HigherOrderStructure,
    IndependentStructure,
    SaturatedStructure,
)

# EM is slow to leave the boundary, so probabilities from an earlier estimate start this far from it.
BOUNDARY_MARGIN = 1e-3
_INITIAL_SLOPE = 1.5

_EMPTY_TRIE = ResponseTrie(
    leaves=np.empty((0, 0), np.uint32),
    weight=np.empty(0),
    parent=np.empty(0, np.uint32),
    outcome=np.empty(0, np.uint32),
    block_offsets=np.empty(0, np.int64),
    plain_block_count=0,
    rescale_offsets=np.empty(0, np.int64),
    latent_group_index=np.empty((0, 0), np.uint32),
    quadrature_weights=np.empty(0),
)


class StructuralStart(NamedTuple):
    """Initial values. Each structure reads one of the fields, whose axis [group] may be broadcast.

    class_proportions        [group, class]
    attribute_probabilities  [group, ability_node, attribute]
    """

    class_proportions: np.ndarray = ABSENT
    attribute_probabilities: np.ndarray = ABSENT


class EMStructure(ABC):
    """
    attribute_cell_count, profile_count  as in `BufferSizes`
    coefficient_count                    the length of the structure's part of [parameter]
    profile_trie                         as in `StructuralWorkspace`
    """

    attribute_cell_count = 0
    profile_count = 0
    coefficient_count = 0
    profile_trie = _EMPTY_TRIE

    def __init__(self, model: Model) -> None:
        self.model = model

    def create_workspace(self) -> StructuralWorkspace:
        return StructuralWorkspace(
            is_saturated=self.model.structure.is_saturated,
            prior_counts=self._prior_counts,
            profile_trie=self.profile_trie._replace(weight=self.profile_trie.weight.copy()),
            likelihoods=allocate_workspace(self.profile_trie),
            class_index=self.model.classes.class_index,
            ability_weights=self.model.structure.ability_quadrature.weights[None],
        )

    @abstractmethod
    def list_regressions(self, cell_offset: int, parameter_offset: int) -> list[Regression]:
        """The structure's M-step regressions. The offsets are its first indices on [cell] and [parameter]."""

    @abstractmethod
    def build_start(self, difficulty: np.ndarray) -> StructuralStart:
        """Initial values at which the log odds of mastery are about −`difficulty` [attribute]."""

    @abstractmethod
    def convert_to_start(self, parameters: Parameters) -> StructuralStart:
        """Initial values from an earlier estimate."""

    @abstractmethod
    def apply_start(
        self, start: StructuralStart, buffers: ParameterBuffers, workspace: StructuralWorkspace
    ) -> None:
        """Fills the structural fields of `buffers`."""

    @abstractmethod
    def extract_parameters(
        self, buffers: ParameterBuffers, coefficients: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The structural fields of `Parameters`. `coefficients` is the structure's part of [parameter]."""

    @cached_property
    def _prior_counts(self) -> np.ndarray:
        prior = self.model.priors.by_name.get("shares")
        return self.model.classes.profile_counts * (prior.a - 1.0 if prior else 0.0)


class SaturatedEM(EMStructure):
    def create_workspace(self) -> StructuralWorkspace:
        """No iteration writes to it, so all runs share one."""
        return self._shared_workspace

    @cached_property
    def _shared_workspace(self) -> StructuralWorkspace:
        return super().create_workspace()

    def list_regressions(self, cell_offset: int, parameter_offset: int) -> list[Regression]:
        return []

    def build_start(self, difficulty: np.ndarray) -> StructuralStart:
        classes = self.model.classes
        profile_odds = np.exp(classes.profiles @ -difficulty)
        class_odds = np.bincount(classes.class_index, profile_odds) / classes.profile_counts
        return StructuralStart(class_proportions=class_odds / class_odds.sum())

    def convert_to_start(self, parameters: Parameters) -> StructuralStart:
        proportions = parameters.class_proportions
        return StructuralStart((1 - BOUNDARY_MARGIN) * proportions + BOUNDARY_MARGIN / proportions.shape[1])

    def apply_start(
        self, start: StructuralStart, buffers: ParameterBuffers, workspace: StructuralWorkspace
    ) -> None:
        buffers.class_proportions[:] = start.class_proportions

    def extract_parameters(
        self, buffers: ParameterBuffers, coefficients: np.ndarray
    ) -> dict[str, np.ndarray]:
        return {"class_proportions": buffers.class_proportions}


class LogisticEM(EMStructure):
    """Its part of [parameter] is [group, attribute, 2]: −difficulty, and the slope or 0."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        profiles = model.classes.profiles
        self.abilities = model.structure.ability_quadrature.nodes
        self.profile_count, self.attribute_count = profiles.shape
        self.attribute_cell_count = len(self.abilities) * self.attribute_count
        self.coefficient_count = 2 * len(model.groups) * self.attribute_count
        outcomes = np.where(model.attributes.has_prerequisites(profiles), profiles, MISSING).astype(np.int8)
        cell_index = np.arange(self.attribute_cell_count).reshape(-1, self.attribute_count).T
        weights = np.ones(self.profile_count)
        group_index = np.zeros(self.profile_count, np.int64)
        testlet_index = np.full(self.attribute_count, -1)
        self.profile_trie = build_trie_from_arrays(
            outcomes, weights, group_index, 1, cell_index, testlet_index, SINGLE_NODE.weights
        )

    def list_regressions(self, cell_offset: int, parameter_offset: int) -> list[Regression]:
        structure = self.model.structure
        prior_names = ("mastery" if structure.is_independent else "difficulty", "slope")
        priors = [convert_prior(self.model.priors.by_name.get(name, UNIFORM), name) for name in prior_names]
        regressions = []
        for group, attribute in product(range(len(structure.groups)), range(self.attribute_count)):
            spec = build_attribute_spec(tuple(self.abilities), bool(structure.has_slope[attribute]))
            term_count = len(spec.initial_coefficients)
            first_cell = cell_offset + group * self.attribute_cell_count
            cells = range(
                first_cell + attribute, first_cell + self.attribute_cell_count, self.attribute_count
            )
            first_index = parameter_offset + 2 * (group * self.attribute_count + attribute)
            parameter_indices = range(first_index, first_index + term_count)
            regressions.append(Regression(spec, cells, parameter_indices, priors[:term_count]))
        return regressions

    def build_start(self, difficulty: np.ndarray) -> StructuralStart:
        return self._compute_start(difficulty[None], _INITIAL_SLOPE * self.model.structure.has_slope[None])

    def convert_to_start(self, parameters: Parameters) -> StructuralStart:
        return self._compute_start(parameters.difficulty, parameters.slope)

    def apply_start(
        self, start: StructuralStart, buffers: ParameterBuffers, workspace: StructuralWorkspace
    ) -> None:
        probabilities = start.attribute_probabilities.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        buffers.attribute_probabilities[:] = probabilities.reshape(-1, 1, self.attribute_cell_count)
        update_logistic_proportions(workspace, buffers)

    def extract_parameters(
        self, buffers: ParameterBuffers, coefficients: np.ndarray
    ) -> dict[str, np.ndarray]:
        intercept, slope = coefficients.reshape(-1, self.attribute_count, 2).transpose(2, 0, 1)
        return {"difficulty": -intercept, "slope": slope.copy()}

    def _compute_start(self, difficulty: np.ndarray, slope: np.ndarray) -> StructuralStart:
        logits = slope[:, None] * self.abilities[:, None] - difficulty[:, None]
        return StructuralStart(attribute_probabilities=scipy.special.expit(logits))


_EM_STRUCTURES: dict[type[StructuralModel], type[EMStructure]] = {
    SaturatedStructure: SaturatedEM,
    IndependentStructure: LogisticEM,
    HigherOrderStructure: LogisticEM,
    CovariateStructure: LogisticEM,
}


def create_em_structure(model: Model) -> EMStructure:
    return _EM_STRUCTURES[type(model.structure)](model)
