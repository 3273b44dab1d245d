"""The saturated structure in JAGS: a categorical latent class for each row."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.jags.code import CodeBuilder
from skillsight.estimation.jags.structural.base import Arrays, JagsStructure, StateTable, add_student_data
from skillsight.model.structural.saturated_transition import (
    SaturatedTransitionStructure,
    SequenceSpace,
    find_latest_rows,
)


class SaturatedJags(JagsStructure):
    def write_distribution(self, code: CodeBuilder, encoded: EncodedResponses) -> None:
        classes = self.model.classes
        code.start_section(
            "Saturated structure. Profiles that no item tells apart form one class,\n"
            "whose Dirichlet weight is the sum of theirs. Each cohort (group of students) has its own shares."
        )
        concentration = self.model.priors.by_name["shares"].a * classes.profile_counts
        code.add_data(n_classes=classes.class_count, weight=concentration)
        code.write_lines(
            "for (h in 1:n_cohorts) { share[h, 1:n_classes] ~ ddirch(weight) }",
            "for (n in 1:n_rows) { class[n] ~ dcat(share[cohort[n], ]) }",
        )
        code.add_monitors("share")

    def write_states(self, code: CodeBuilder) -> StateTable:
        code.start_section("p[i, c] is the chance that class c gets item i right")
        return StateTable("class[row[j]]", self.model.classes.latent_group)

    def sample_dispersed_parameters(self, rng: np.random.Generator) -> Arrays:
        proportions = rng.dirichlet(self.model.classes.profile_counts, len(self.model.groups))
        # These draws are unused. They advance `rng`, so that a seed reproduces the released results.
        self._sample_logistic_parameters(rng)
        return {"class_proportions": proportions}

    def build_initial_nodes(
        self, parameters: Arrays, encoded: EncodedResponses, rng: np.random.Generator
    ) -> Arrays:
        return {"share": parameters["class_proportions"]}

    def extract_parameters(self, node_draws: Mapping[str, np.ndarray]) -> Arrays:
        return {"class_proportions": self._reshape_by_group(node_draws["share"])}

    def estimate_evaluations_per_response(self) -> float:
        return self.model.classes.class_count

    def describe_classes(self) -> list[str]:
        classes = self.model.classes
        descriptions = []
        for profile, profile_count in zip(classes.get_representatives(), classes.profile_counts, strict=True):
            description = ", ".join(compress(self.model.attributes.names, profile)) or "no skill"
            if profile_count > 1:
                description += f" (and {profile_count - 1} more that no item tells from it)"
            descriptions.append(description)
        return descriptions


class SaturatedTransitionJags(SaturatedJags):
    """A categorical sequence of classes for each student."""

    def write_distribution(self, code: CodeBuilder, encoded: EncodedResponses) -> None:
        sequence_space = self._get_sequence_space()
        class_count = self.model.classes.class_count
        code.start_section(
            "Saturated structure over occasions. A student has one sequence of classes, and each cohort\n"
            "(group of students) has its own shares of the sequences. The digits of sequence - 1 in base\n"
            "n_classes are the occasions' classes, and the first occasion is the most significant digit."
        )
        add_student_data(code, encoded)
        code.add_data(
            n_classes=class_count,
            n_sequences=sequence_space.classes.class_count,
            weight=self.model.priors.by_name["shares"].a * sequence_space.classes.profile_counts,
            latest_row=find_latest_rows(encoded) + 1,
            digit_value=class_count ** (sequence_space.occasion_count - 1 - encoded.occasion),
        )
        code.write_lines(
            "for (h in 1:n_cohorts) { share[h, 1:n_sequences] ~ ddirch(weight) }",
            "for (s in 1:n_students) { sequence[s] ~ dcat(share[cohort[latest_row[s]], ]) }",
        )
        with code.open_block("for (n in 1:n_rows)"):
            code.write_lines(
                "leading_digits[n] <- trunc((sequence[student[n]] - 1) / digit_value[n])",
                "class[n] <- 1 + leading_digits[n] - n_classes * trunc(leading_digits[n] / n_classes)",
            )
        code.add_monitors("share")

    def sample_dispersed_parameters(self, rng: np.random.Generator) -> Arrays:
        profile_counts = self._get_sequence_space().classes.profile_counts
        return {"class_proportions": rng.dirichlet(profile_counts, len(self.model.groups))}

    def _get_sequence_space(self) -> SequenceSpace:
        assert isinstance(self.model.structure, SaturatedTransitionStructure)
        return self.model.structure.sequence_space
