"""The higher-order structure (de la Torre and Douglas, 2004): attributes depend on one θ ~ N(0, 1)."""

from functools import cached_property
from itertools import compress
from typing import ClassVar

import numpy as np

from skillsight.model.attributes import STRATEGY
from skillsight.model.parameters import LabeledDraws, Parameters
from skillsight.model.quadrature import ABILITY_QUADRATURE
from skillsight.model.structural.logistic import LogisticStructure


class HigherOrderStructure(LogisticStructure):
    name = "higher-order"
    prior_names: ClassVar[tuple[str, ...]] = ("difficulty", "slope")
    ability_quadrature = ABILITY_QUADRATURE

    @cached_property
    def has_slope(self) -> np.ndarray:
        return self.space.attributes.skill != STRATEGY

    def label_draws(self, draws: Parameters) -> dict[str, LabeledDraws]:
        names = list(self.space.attributes.names)
        slope_axis = "skill" if self.has_slope.all() else "slope_of"
        slope_names = list(compress(names, self.has_slope))
        return {
            "difficulty": self._label_by_group(draws.difficulty, "skill", names),
            "slope": self._label_by_group(draws.slope[..., self.has_slope], slope_axis, slope_names),
        }
