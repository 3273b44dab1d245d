"""The independent structure: each attribute has a mastery probability, and every slope is 0."""

from skillsight.model.parameters import LabeledDraws, Parameters
from skillsight.model.structural.logistic import LogisticStructure
from skillsight.numerics.lazy_scipy import scipy


class IndependentStructure(LogisticStructure):
    name = "independent"
    prior_names = ("mastery",)
    is_independent = True

    def label_draws(self, draws: Parameters) -> dict[str, LabeledDraws]:
        probabilities = scipy.special.expit(-draws.difficulty)
        return {"mastery": self._label_by_group(probabilities, "skill", list(self.space.attributes.names))}
