"""The transition structure in JAGS: a Bernoulli node for each student and step of an attribute's chain."""

from collections.abc import Mapping

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.jags.code import CodeBuilder, stack_padded
from skillsight.estimation.jags.effects import sample_initial_effects, write_predictors
from skillsight.estimation.jags.structural.base import Arrays, add_student_data
from skillsight.estimation.jags.structural.logistic import AttributeJags
from skillsight.model import Model
from skillsight.model.structural.saturated_transition import find_latest_rows
from skillsight.model.structural.transition import TransitionStructure
from skillsight.model.structural.transition_priors import build_predictors, list_reported_effects

_RATE_NAMES = ("gain_logit", "loss_logit")


class TransitionJags(AttributeJags):
    """The axis [chain_step] of the node `chain` has the initial states, followed by the transitions."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        assert isinstance(model.structure, TransitionStructure)
        self.structure = model.structure
        self.predictors = build_predictors(self.structure)
        self._transition_count = len(self.structure.transitions[0])
        # [occasion, attribute] the index on [chain_step]. Up to its start, a chain has its initial value.
        attribute_count = len(model.attributes)
        self._chain_step = np.tile(np.arange(attribute_count), (len(self.structure.occasions), 1))
        attribute, earlier_occasion = self.structure.transitions
        self._chain_step[earlier_occasion + 1, attribute] = attribute_count + np.arange(
            self._transition_count
        )

    def write_distribution(self, code: CodeBuilder, encoded: EncodedResponses) -> None:
        write_predictors(code, self.predictors)
        code.add_monitors(*self.list_hyperparameter_nodes())
        code.add_data(n_skills=len(self.model.attributes))
        self._write_parameters(code)
        self._write_chains(code, encoded)
        closures = [np.flatnonzero(row) for row in self.structure.closure]
        code.add_data(
            occasion=encoded.occasion + 1,
            n_below=list(map(len, closures)),
            below=stack_padded([closure + 1 for closure in closures]),
            chain_step=self._chain_step + 1,
        )
        code.start_section("A skill is mastered where its chain and those of all below it are 1")
        with code.open_block("for (n in 1:n_rows)"), code.open_block("for (k in 1:n_skills)"):
            code.write_lines(
                "passed[n, k] <- chain[student[n], chain_step[occasion[n], k]]",
                "alpha[n, k] <- prod(passed[n, below[k, 1:n_below[k]]])",
            )

    def sample_dispersed_parameters(self, rng: np.random.Generator) -> Arrays:
        """Empty, because the stochastic nodes are the effects, which `Parameters` does not determine."""
        return {}

    def build_initial_nodes(
        self, parameters: Arrays, encoded: EncodedResponses, rng: np.random.Generator
    ) -> Arrays:
        shape = (encoded.student.max() + 1, len(self.model.attributes) + self._transition_count)
        chain = rng.random(shape) < 0.5
        chain[encoded.student[:, None], self._chain_step[encoded.occasion]] = self._sample_mastery(
            encoded, rng
        )
        return sample_initial_effects(self.predictors, rng) | {"chain": chain.astype(float)}

    def extract_parameters(self, node_draws: Mapping[str, np.ndarray]) -> Arrays:
        names = ("difficulty", *(_RATE_NAMES if self._transition_count else ()))
        parameters = {name: self._reshape_by_group(node_draws[name]) for name in names}
        draw_count, group_count, _ = parameters["difficulty"].shape
        parameters["slope"] = node_draws["slope"].reshape(draw_count, 1, -1).repeat(group_count, axis=1)
        parameters["transition_slope"] = node_draws["transition_slope"]
        if self.structure.has_degrees:
            parameters["degree_sd"] = node_draws["effect_sd"][:, :2]
            if self.model.anchors:
                parameters["anchor_sd"] = node_draws["effect_sd"][:, 2:].repeat(
                    len(self.model.anchors), axis=1
                )
        return parameters

    def list_hyperparameter_nodes(self) -> list[str]:
        return [effect.name for effect in list_reported_effects(self.predictors)]

    def describe_transitions(self) -> list[str]:
        names = self.model.attributes.names
        occasions = self.structure.occasions
        return [
            f"{names[attribute]}, from {occasions[occasion]} to {occasions[occasion + 1]}"
            for attribute, occasion in zip(*self.structure.transitions, strict=True)
        ]

    def _write_parameters(self, code: CodeBuilder) -> None:
        code.start_section("Transition structure. The cohorts (groups of students) have the same slopes.")
        code.write_lines(
            "for (k in 1:n_skills) { slope[k] <- exp(log_slope_value[k]) }",
            "transition_slope[1] <- gain_slope_value[1]",
            "transition_slope[2] <- loss_slope_value[1]",
        )
        code.add_monitors("difficulty", "slope", "transition_slope")
        with code.open_block("for (h in 1:n_cohorts)"):
            code.write_lines(
                "for (k in 1:n_skills) { difficulty[h, k] <- difficulty_value[(h - 1) * n_skills + k] }"
            )
            if self._transition_count:
                code.add_data(n_transitions=self._transition_count)
                with code.open_block("for (r in 1:n_transitions)"):
                    for name in _RATE_NAMES:
                        code.write_lines(f"{name}[h, r] <- {name}_value[(h - 1) * n_transitions + r]")
                code.add_monitors(*_RATE_NAMES)

    def _write_chains(self, code: CodeBuilder, encoded: EncodedResponses) -> None:
        add_student_data(code, encoded)
        code.add_data(latest_row=find_latest_rows(encoded) + 1)
        code.start_section(
            "Given theta, each skill is a Markov chain. chain[s, k] is its start, and\n"
            "chain[s, n_skills + r] is its state after transition r."
        )
        with code.open_block("for (s in 1:n_students)"):
            code.write_lines("theta[s] ~ dnorm(0, 1)")
            with code.open_block("for (k in 1:n_skills)"):
                code.write_lines(
                    "chain[s, k] ~ dbern(ilogit(slope[k] * theta[s] - difficulty[cohort[latest_row[s]], k]))"
                )
            if self._transition_count:
                attribute, earlier_occasion = self.structure.transitions
                code.add_data(previous_step=self._chain_step[earlier_occasion, attribute] + 1)
                with code.open_block("for (r in 1:n_transitions)"):
                    code.write_lines(
                        "logit(gain[s, r]) <- gain_logit[cohort[latest_row[s]], r] +",
                        "  transition_slope[1] * theta[s]",
                        "logit(loss[s, r]) <- loss_logit[cohort[latest_row[s]], r] +",
                        "  transition_slope[2] * theta[s]",
                        "chain[s, n_skills + r] ~",
                        "  dbern(ifelse(chain[s, previous_step[r]], 1 - loss[s, r], gain[s, r]))",
                    )
