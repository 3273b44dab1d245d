"""The interface of a structural model in JAGS."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.jags.code import CodeBuilder
from skillsight.model import Model

Arrays = dict[str, np.ndarray]


class StateTable(NamedTuple):
    """A state is an integer function of a student's attributes that determines an item's latent group.

    expression     the JAGS expression for the 1-based state of response j
    latent_groups  [item_step, state]
    """

    expression: str
    latent_groups: np.ndarray


class JagsStructure(ABC):
    """In the JAGS code a group of students is a "cohort", since "group" is an item's latent group."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def write_distribution(self, code: CodeBuilder, encoded: EncodedResponses) -> None:
        """Writes the structural priors and the distribution of each row's attributes."""

    @abstractmethod
    def write_states(self, code: CodeBuilder) -> StateTable:
        """Starts the section on states, and writes any nodes that they need."""

    @abstractmethod
    def sample_dispersed_parameters(self, rng: np.random.Generator) -> Arrays:
        """Overdispersed initial values, by field of `Parameters`."""

    @abstractmethod
    def build_initial_nodes(
        self, parameters: Arrays, encoded: EncodedResponses, rng: np.random.Generator
    ) -> Arrays:
        """Initial values by node, from the fields that `sample_dispersed_parameters` returns."""

    @abstractmethod
    def extract_parameters(self, node_draws: Mapping[str, np.ndarray]) -> Arrays:
        """The structural fields of `Parameters`, from the monitored `node_draws` [draw, ...]."""

    @abstractmethod
    def estimate_evaluations_per_response(self) -> float:
        """The likelihood evaluations of one response that an update of the attributes costs."""

    def list_hyperparameter_nodes(self) -> list[str]:
        """The monitored scalar nodes that are traces, and not fields of `Parameters`."""
        return []

    def describe_transitions(self) -> list[str]:
        """The meaning of each index of the nodes `gain_logit` and `loss_logit`, where they exist."""
        return []

    def describe_classes(self) -> list[str]:
        """The meaning of each value of the node `class`, where it exists."""
        return []

    def _reshape_by_group(self, draws: np.ndarray) -> np.ndarray:
        """[draw, group, element]. JAGS drops the axes of length 1."""
        return draws.reshape(len(draws), len(self.model.groups), -1)

    def _sample_logistic_parameters(self, rng: np.random.Generator) -> Arrays:
        shape = (len(self.model.groups), len(self.model.attributes))
        return {"difficulty": rng.uniform(-1.5, 1.5, shape), "slope": rng.uniform(0.3, 2.5, shape)}


def add_student_data(code: CodeBuilder, encoded: EncodedResponses) -> None:
    code.add_data(n_students=encoded.student.max() + 1, student=encoded.student + 1)
