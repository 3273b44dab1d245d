"""The logistic structures in JAGS: a Bernoulli node `alpha[n, k]` for each row and attribute."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import scipy

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.jags.code import CodeBuilder, format_indices, stack_padded
from skillsight.estimation.jags.priors import format_prior
from skillsight.estimation.jags.structural.base import Arrays, JagsStructure, StateTable, add_student_data
from skillsight.model import ItemModel
from skillsight.model.attributes import enumerate_bit_patterns


class AttributeJags(JagsStructure):
    """A structure whose distribution defines the node `alpha[n, k]`."""

    def write_states(self, code: CodeBuilder) -> StateTable:
        item_models = self.model.item_models
        code.start_section(
            "p[i, c] is the chance of item i in state c. A student's state adds up points for the\n"
            "item's skills that they hold: 1 each where only their number matters, else 1, 2, 4, ..."
        )
        attribute_weights, latent_groups = zip(*map(_encode_states, item_models), strict=True)
        code.add_data(
            n_needs=[len(item_model.attributes) for item_model in item_models],
            needs=stack_padded([np.add(item_model.attributes, 1) for item_model in item_models]),
            points=stack_padded(attribute_weights),
        )
        with code.open_block("for (n in 1:n_rows)"), code.open_block("for (i in 1:n_items)"):
            code.write_lines(
                "state[n, i] <- 1 + inprod(alpha[n, needs[i, 1:n_needs[i]]], points[i, 1:n_needs[i]])"
            )
        return StateTable("state[row[j], item[j]]", stack_padded(latent_groups))

    def estimate_evaluations_per_response(self) -> float:
        return 3 * np.count_nonzero(self.model.q.required_levels, axis=1).mean()

    def _sample_mastery(self, encoded: EncodedResponses, rng: np.random.Generator) -> np.ndarray:
        """bool [row, attribute], with the smoothed subscore as the probability.

        By default JAGS starts all rows at one profile, from which single-site updates converge slowly.
        """
        attributes = self.model.attributes
        is_required = np.zeros((len(self.model.item_models), len(attributes)))
        for row, item_model in zip(is_required, self.model.item_models, strict=True):
            row[list(item_model.attributes)] = 1
        correct_counts = (encoded.responses == 1) @ is_required
        response_counts = (encoded.responses != MISSING) @ is_required
        return rng.random(correct_counts.shape) < (correct_counts + 0.5) / (response_counts + 1)


class LogisticJags(AttributeJags):
    # The JAGS expression for P(row n masters attribute k | its prerequisites).
    mastery_expression: ClassVar[str]

    def write_distribution(self, code: CodeBuilder, encoded: EncodedResponses) -> None:
        code.add_data(n_skills=len(self.model.attributes))
        code.start_section(
            f"{self.model.structure.name.capitalize()} structure. "
            "Each cohort (group of students) has its own parameters."
        )
        with code.open_block("for (h in 1:n_cohorts)"):
            self._write_priors(code)
        self._write_abilities(code, encoded)
        self._write_attributes(code)

    def sample_dispersed_parameters(self, rng: np.random.Generator) -> Arrays:
        return self._sample_logistic_parameters(rng)

    @abstractmethod
    def _write_priors(self, code: CodeBuilder) -> None:
        """Writes and monitors the parameters of cohort h."""

    def _write_abilities(self, code: CodeBuilder, encoded: EncodedResponses) -> None:
        """Writes `theta[n]`, if the structure has it."""

    def _write_attributes(self, code: CodeBuilder) -> None:
        prerequisites = self.model.attributes.prerequisites
        distribution = f"dbern({self.mastery_expression})"
        if not prerequisites.any():
            with code.open_block("for (n in 1:n_rows)"):
                code.write_lines(f"for (k in 1:n_skills) {{ alpha[n, k] ~ {distribution} }}")
            return
        closures = [np.flatnonzero(row) + 1 for row in prerequisites | np.eye(len(prerequisites), dtype=bool)]
        code.add_data(n_below=list(map(len, closures)), below=stack_padded(closures))
        code.start_section(
            "A skill is held when it and all below it (prerequisites and lower levels) are passed"
        )
        with code.open_block("for (n in 1:n_rows)"), code.open_block("for (k in 1:n_skills)"):
            code.write_lines(
                f"passed[n, k] ~ {distribution}", "alpha[n, k] <- prod(passed[n, below[k, 1:n_below[k]]])"
            )

    def _sample_initial_attributes(self, encoded: EncodedResponses, rng: np.random.Generator) -> Arrays:
        node = "passed" if self.model.attributes.prerequisites.any() else "alpha"
        return {node: self._sample_mastery(encoded, rng).astype(float)}

    def _format_prior(self, name: str) -> str:
        return format_prior(self.model.priors.by_name[name])


class IndependentJags(LogisticJags):
    mastery_expression = "mastery[cohort[n], k]"

    def build_initial_nodes(
        self, parameters: Arrays, encoded: EncodedResponses, rng: np.random.Generator
    ) -> Arrays:
        mastery = scipy.special.expit(-parameters["difficulty"])
        return self._sample_initial_attributes(encoded, rng) | {"mastery": mastery}

    def extract_parameters(self, node_draws: Mapping[str, np.ndarray]) -> Arrays:
        mastery = self._reshape_by_group(node_draws["mastery"]).clip(1e-15, 1 - 1e-15)
        return {"difficulty": -scipy.special.logit(mastery), "slope": np.zeros_like(mastery)}

    def _write_priors(self, code: CodeBuilder) -> None:
        code.write_lines(f"for (k in 1:n_skills) {{ mastery[h, k] ~ {self._format_prior('mastery')} }}")
        code.add_monitors("mastery")


class HigherOrderJags(LogisticJags):
    mastery_expression = "ilogit(slope[cohort[n], k] * theta[n] - difficulty[cohort[n], k])"

    def build_initial_nodes(
        self, parameters: Arrays, encoded: EncodedResponses, rng: np.random.Generator
    ) -> Arrays:
        return self._sample_initial_attributes(encoded, rng) | {
            "difficulty": parameters["difficulty"],
            "slope": np.where(self.model.structure.has_slope, parameters["slope"], np.nan),
        }

    def extract_parameters(self, node_draws: Mapping[str, np.ndarray]) -> Arrays:
        return {name: self._reshape_by_group(node_draws[name]) for name in ("difficulty", "slope")}

    def _write_priors(self, code: CodeBuilder) -> None:
        has_slope = self.model.structure.has_slope
        free_indices = format_indices(np.flatnonzero(has_slope))
        code.write_lines(
            f"for (k in 1:n_skills) {{ difficulty[h, k] ~ {self._format_prior('difficulty')} }}",
            f"for (k in {free_indices}) {{ slope[h, k] ~ {self._format_prior('slope')} T(0, ) }}",
        )
        if not has_slope.all():
            code.write_lines(
                f"for (k in {format_indices(np.flatnonzero(~has_slope))}) {{ slope[h, k] <- 0 }}"
            )
        code.add_monitors("difficulty", "slope")

    def _write_abilities(self, code: CodeBuilder, encoded: EncodedResponses) -> None:
        code.write_lines("for (n in 1:n_rows) { theta[n] ~ dnorm(0, 1) }")


class CovariateJags(HigherOrderJags):
    def build_initial_nodes(
        self, parameters: Arrays, encoded: EncodedResponses, rng: np.random.Generator
    ) -> Arrays:
        effects = rng.normal(0, 0.3, self.model.parameter_shapes["covariate_effect"])
        return super().build_initial_nodes(parameters, encoded, rng) | {"covariate_effect": effects}

    def extract_parameters(self, node_draws: Mapping[str, np.ndarray]) -> Arrays:
        effects = node_draws["covariate_effect"]
        return super().extract_parameters(node_draws) | {
            "covariate_effect": effects.reshape(len(effects), -1)
        }

    def _write_abilities(self, code: CodeBuilder, encoded: EncodedResponses) -> None:
        assert encoded.covariates is not None
        code.add_data(n_covariates=encoded.covariates.shape[1], covariate=encoded.covariates)
        code.start_section(
            "Ability depends on the covariates. All are centered, and numeric ones have an SD of 1"
        )
        code.write_lines(
            f"for (v in 1:n_covariates) {{ covariate_effect[v] ~ {self._format_prior('covariate')} }}",
            "for (n in 1:n_rows) { theta[n] ~ dnorm(inprod(covariate[n, ], covariate_effect), 1) }",
        )
        code.add_monitors("covariate_effect")


class LongitudinalJags(HigherOrderJags):
    def extract_parameters(self, node_draws: Mapping[str, np.ndarray]) -> Arrays:
        occasion_draws = {name: node_draws[name] for name in ("occasion_mean", "occasion_covariance")}
        return super().extract_parameters(node_draws) | occasion_draws

    def _write_abilities(self, code: CodeBuilder, encoded: EncodedResponses) -> None:
        """Noncentered: θ = mean + L·z, where L is the Cholesky factor of the covariance."""
        code.add_data(n_occasions=len(self.model.structure.occasions), occasion=encoded.occasion + 1)
        add_student_data(code, encoded)
        code.start_section("Ability over the occasions is normal; root is its covariance's Cholesky factor")
        code.write_lines("occasion_mean[1] <- 0", "root[1, 1] <- 1")
        with code.open_block("for (t in 2:n_occasions)"):
            code.write_lines(
                f"occasion_mean[t] ~ {self._format_prior('occasion_mean')}", "root[t, t] ~ dgamma(1, 1)"
            )
            with code.open_block("for (u in 1:(t - 1))"):
                code.write_lines("root[t, u] ~ dnorm(0, 1)", "root[u, t] <- 0")
        code.write_lines("occasion_covariance <- root %*% t(root)")
        with code.open_block("for (s in 1:n_students)"), code.open_block("for (t in 1:n_occasions)"):
            code.write_lines(
                "z[s, t] ~ dnorm(0, 1)", "ability[s, t] <- occasion_mean[t] + inprod(root[t, 1:t], z[s, 1:t])"
            )
        code.write_lines("for (n in 1:n_rows) { theta[n] <- ability[student[n], occasion[n]] }")
        code.add_monitors("occasion_mean", "occasion_covariance")


def _encode_states(item_model: ItemModel) -> tuple[np.ndarray, np.ndarray]:
    """The weights [attribute] whose sum over mastered attributes is the state, and the latent groups [state].

    The state is the number of mastered attributes if that determines the latent group, and else the pattern.
    """
    attribute_count = len(item_model.attributes)
    group_by_pattern = item_model.design.latent_group_by_pattern
    is_valid = group_by_pattern >= 0
    mastered_counts = enumerate_bit_patterns(attribute_count).sum(1)[is_valid]
    group_by_count = np.zeros(attribute_count + 1, int)
    group_by_count[mastered_counts] = group_by_pattern[is_valid]
    if np.array_equal(group_by_count[mastered_counts], group_by_pattern[is_valid]):
        return np.ones(attribute_count), group_by_count
    return 1 << np.arange(attribute_count), group_by_pattern.clip(0)
