"""Running sums over draws of the attributes. Their size does not grow with the number of draws."""

from typing import NamedTuple

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.person_posterior import pack_draws
from skillsight.inference.sampled.latent_state import LatentState
from skillsight.model import Model
from skillsight.numerics.jit import jit_no_alloc


class PosteriorAccumulator(NamedTuple):
    """The sums are Rao–Blackwellized: they add the conditional probabilities of mastery, not α itself.

    previous_row   [row] the same student's row on their previous occasion, or -1
    draw_count     [1]
    mastery_sum    [attribute, row]
    retention_sum  [attribute, row] of mastery in both the row and `previous_row`; empty without occasions
    reservoir      [draw, byte, row] a reservoir sample of the profiles, as packed bits
    """

    previous_row: np.ndarray
    draw_count: np.ndarray
    mastery_sum: np.ndarray
    retention_sum: np.ndarray
    reservoir: np.ndarray


def find_previous_rows(encoded: EncodedResponses) -> np.ndarray:
    """[row] the same student's row on their previous occasion, or -1."""
    order = np.lexsort((encoded.occasion, encoded.student))
    previous_row = np.full(len(order), -1)
    previous_row[order[1:]] = np.where(np.diff(encoded.student[order]) == 0, order[:-1], -1)
    return previous_row


def create_accumulator(model: Model, encoded: EncodedResponses, reservoir_size: int) -> PosteriorAccumulator:
    attribute_count = len(model.attributes)
    row_count = len(encoded.student)
    return PosteriorAccumulator(
        previous_row=find_previous_rows(encoded),
        draw_count=np.zeros(1, np.int64),
        mastery_sum=np.zeros((attribute_count, row_count)),
        retention_sum=np.zeros((attribute_count if model.structure.is_longitudinal else 0, row_count)),
        reservoir=np.zeros((reservoir_size, -(-attribute_count // 8), row_count), np.uint8),
    )


@jit_no_alloc
def accumulate_draw(rng: np.random.Generator, latent: LatentState, accumulator: PosteriorAccumulator) -> None:
    row_count = len(accumulator.previous_row)
    for attribute in range(len(accumulator.mastery_sum)):
        probability = latent.mastery_probability[attribute]
        mastery_sum = accumulator.mastery_sum[attribute]
        for row in range(row_count):
            mastery_sum[row] += probability[row]
    # Given θ and the random effects, a student's occasions are independent.
    for attribute in range(len(accumulator.retention_sum)):
        probability = latent.mastery_probability[attribute]
        retention_sum = accumulator.retention_sum[attribute]
        for row in range(row_count):
            retention_sum[row] += probability[row] * probability[accumulator.previous_row[row]]
    draw_count = accumulator.draw_count[0]
    reservoir_size = len(accumulator.reservoir)
    reservoir_index = draw_count if draw_count < reservoir_size else int(rng.random() * (draw_count + 1))
    if reservoir_index < reservoir_size:
        for attribute in range(len(accumulator.mastery_sum)):
            packed_bits = accumulator.reservoir[reservoir_index, attribute // 8]
            mastered = latent.mastered[attribute]
            bit = attribute % 8
            for row in range(row_count):
                packed_bits[row] = packed_bits[row] & ~(1 << bit) | mastered[row] << bit
    accumulator.draw_count[0] += 1


def collect_joint_draws(accumulators: list[PosteriorAccumulator]) -> np.ndarray | None:
    """The reservoirs of one fit's chains, as `PersonPosterior.joint_draws`."""
    # [byte, row, draw]
    reservoir = np.concatenate(
        [accumulator.reservoir[: accumulator.draw_count[0]] for accumulator in accumulators]
    ).transpose(1, 2, 0)
    attribute_draws = []
    for attribute in range(len(accumulators[0].mastery_sum)):
        if (packed_bits := pack_draws(reservoir[attribute // 8] >> attribute % 8 & 1)) is None:
            return None
        attribute_draws.append(packed_bits)
    return np.stack(attribute_draws, axis=1)


def unpack_profiles(model: Model, packed_bits: np.ndarray) -> np.ndarray:
    """bool [..., attribute] from `packed_bits` [..., byte]."""
    return np.unpackbits(packed_bits, axis=-1, count=len(model.attributes), bitorder="little") == 1
