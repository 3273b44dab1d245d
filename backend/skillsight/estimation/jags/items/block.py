"""The statements that the writers of item loops have in common."""

from typing import NamedTuple

import numpy as np

from skillsight.estimation.jags.code import CodeBuilder, stack_padded
from skillsight.estimation.jags.items.nodes import list_term_nodes
from skillsight.estimation.jags.priors import format_prior
from skillsight.model import Model


class VectorExpressions(NamedTuple):
    """JAGS expressions for item i's elements of a vector node, and their design entries in latent group g."""

    values: str
    design_row: str


class ItemBlock:
    """The body of one loop over item steps, of which `step_index` is the first.

    The data arrays cover all of the model's item steps, so that every loop can index them by i.
    """

    def __init__(self, code: CodeBuilder, model: Model, step_index: int) -> None:
        self.code = code
        self.model = model
        self.item_model = model.item_models[step_index]
        self.priors = model.priors.coefficients[model.coefficient_slices[step_index]]
        node_names = [node.name for node in list_term_nodes(self.item_model)]
        self.priors_by_node = dict(zip(node_names, self.priors, strict=True))

    def format_prior(self, node: str, is_monotone_effect: bool = False) -> str:
        """With `is_monotone_effect`, a monotone model truncates the prior at 0."""
        truncation = " T(0, )" if is_monotone_effect and self.model.monotone else ""
        return format_prior(self.priors_by_node[node], node.removeprefix("strategy_")) + truncation

    def write_scalar(self, node: str) -> None:
        """Writes `node[i]` as a constant if it is fixed, and otherwise with its prior."""
        prior = self.priors_by_node[node]
        is_fixed = prior.family == "fixed"
        self.code.write_lines(
            f"{node}[i] <- {prior.a!r}" if is_fixed else f"{node}[i] ~ {self.format_prior(node)}"
        )

    def add_term_counts(self, node: str) -> None:
        """Adds the data `n_{node}[i]`."""
        self.code.add_data(**{f"n_{node}": [design.shape[1] for design in self._select_columns(node)]})

    def add_design_columns(self, node: str) -> None:
        """Adds the data `has_{node}[i, g, t]`."""
        self.code.add_data(**{f"has_{node}": stack_padded(self._select_columns(node))})

    def write_vector_prior(self, node: str, prior: str) -> VectorExpressions:
        self.add_term_counts(node)
        self.add_design_columns(node)
        self.code.write_lines(f"for (t in 1:n_{node}[i]) {{ {node}[i, t] ~ {prior} }}")
        return VectorExpressions(f"{node}[i, 1:n_{node}[i]]", f"has_{node}[i, g, 1:n_{node}[i]]")

    def write_group_loop(self, *lines: str, first_group: int = 1) -> None:
        self.code.add_data(n_groups=np.diff(self.model.latent_group_offsets))
        with self.code.open_block(f"for (g in {first_group}:n_groups[i])"):
            self.code.write_lines(*lines)

    def write_constraint(self, node: str, condition: str, description: str) -> None:
        """Restricts the prior's support to `condition`, by the "ones trick"."""
        self.code.add_data(**{node: np.ones(len(self.model.item_models))})
        self.code.write_lines(
            f"# Observed as 1, this cuts the prior to where {description}.", f"{node}[i] ~ dbern({condition})"
        )

    def write_range_constraint(self) -> None:
        probabilities = "chance[i, 1:n_groups[i]]"
        condition = f"min({probabilities}) > 0 && max({probabilities}) < 1"
        self.write_constraint("proper", condition, "chances lie between 0 and 1")

    def write_monotonicity_constraint(self, node: str) -> None:
        """In a monotone model, `node[i, g]` must not decrease between adjacent latent groups."""
        if not self.model.monotone:
            return
        pairs = [item_model.design.adjacent_groups + 1 for item_model in self.model.item_models]
        lower_groups, upper_groups = stack_padded(pairs).transpose(2, 0, 1)
        self.code.add_data(n_pairs=list(map(len, pairs)), lower=lower_groups, upper=upper_groups)
        self.code.write_lines(
            f"for (e in 1:n_pairs[i]) {{ rise[i, e] <- {node}[i, upper[i, e]] - {node}[i, lower[i, e]] }}"
        )
        self.require_nonnegative_differences("n_pairs[i]")

    def require_nonnegative_differences(self, count_expression: str) -> None:
        """Constrains the first `count_expression` elements of `rise[i, ]`."""
        condition = f"min(rise[i, 1:{count_expression}]) >= 0"
        self.write_constraint("monotone", condition, "no skill lowers the chance")

    def _select_columns(self, node: str) -> list[np.ndarray]:
        """For each item step, the design columns [latent_group, term] of the terms in `node`."""
        return [
            item_model.design.matrix[:, [term_node.name == node for term_node in list_term_nodes(item_model)]]
            for item_model in self.model.item_models
        ]
