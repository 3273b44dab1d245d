"""One draw of the parameters as the flat float32 table that the kernel reads."""

from typing import NamedTuple

import numpy as np

from skillsight.inference.transition.layout import get_structure, index_nodes
from skillsight.model import Model, Parameters
from skillsight.model.parameters import ABSENT
from skillsight.numerics.lazy_scipy import scipy
from skillsight.numerics.simd_float32 import allocate_aligned, pad_to_lanes

# The effects of θ, of ε and of γ on an item's logit each have one standard deviation.
EFFECT_SD_COUNT = 3


class TableOffsets(NamedTuple):
    """The start index of each section. The table begins with the logits of gain [group, node].

    A chain's first node counts as a gain from 0, with the logit −difficulty.

    loss              logits [group, node]
    success           logits [latent_group]
    slope             [attribute]
    transition_slope  [2]
    effect_sd         [EFFECT_SD_COUNT]
    size              a multiple of LANE_COUNT
    """

    loss: int
    success: int
    slope: int
    transition_slope: int
    effect_sd: int
    size: int


class TableIndex:
    """Converts between tables and `Parameters`. `initial`, `gain` and `loss` are [group, ...] of indices."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._structure = structure = get_structure(model)
        node_offsets, node_index = index_nodes(structure)
        rate_count = len(model.groups) * node_offsets[-1]
        sizes = [rate_count, rate_count, model.latent_group_offsets[-1], len(model.attributes), 2]
        *starts, effect_sd_offset = np.cumsum(sizes).tolist()
        self.offsets = TableOffsets._make(
            [*starts, effect_sd_offset, pad_to_lanes(effect_sd_offset + EFFECT_SD_COUNT)]
        )
        group_offsets = node_offsets[-1] * np.arange(len(model.groups))[:, None]
        attribute, occasion = structure.transitions
        self.initial = group_offsets + node_offsets[:-1]
        self.gain = group_offsets + node_index[attribute, occasion + 1]
        self.loss = self.offsets.loss + self.gain

    def to_tables(self, draws: Parameters) -> np.ndarray:
        """[draw, entry]"""
        offsets = self.offsets
        tables = allocate_aligned(len(draws.coefficients), offsets.size)
        tables[:, self.initial] = -draws.difficulty
        if self.gain.size:
            tables[:, self.gain] = draws.gain_logit
            tables[:, self.loss] = draws.loss_logit
        probabilities = self._model.compute_success_probabilities(draws.coefficients)
        tables[:, offsets.success : offsets.slope] = scipy.special.logit(probabilities)
        tables[:, offsets.slope : offsets.transition_slope] = draws.slope[:, 0]
        tables[:, offsets.transition_slope : offsets.effect_sd] = draws.transition_slope
        if self._structure.has_degrees:
            tables[:, offsets.effect_sd : offsets.effect_sd + 2] = draws.degree_sd
        if self._model.anchors:
            tables[:, offsets.effect_sd + 2] = draws.anchor_sd[:, 0]
        return tables

    def to_parameters(self, tables: np.ndarray, coefficients: np.ndarray | None = None) -> Parameters:
        """Without `coefficients` [draw, coefficient], the items are flexible and `tables` determines them."""
        offsets = self.offsets
        tables = tables.astype(float)
        if coefficients is None:
            coefficients = scipy.special.expit(tables[:, offsets.success : offsets.slope])
        slope = tables[:, None, offsets.slope : offsets.transition_slope]
        effect_sd = tables[:, offsets.effect_sd :]
        parameters = Parameters(
            coefficients=coefficients,
            difficulty=-tables[:, self.initial],
            slope=slope.repeat(len(self.initial), axis=1),
            gain_logit=tables[:, self.gain],
            loss_logit=tables[:, self.loss],
            transition_slope=tables[:, offsets.transition_slope : offsets.effect_sd].copy(),
            degree_sd=effect_sd[:, :2].copy() if self._structure.has_degrees else ABSENT,
            anchor_sd=effect_sd[:, 2:3].repeat(len(self._model.anchors), axis=1),
        )
        return parameters.map(lambda array: array)
