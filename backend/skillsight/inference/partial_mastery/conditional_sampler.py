"""Runs the conditional kernel on chunks of rows, and returns its outputs by row."""

from collections.abc import Callable, Collection, Iterator
from typing import Literal, NamedTuple

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.partial_mastery.blocks import build_index_lists, build_response_blocks
from skillsight.inference.partial_mastery.kernel import run_sweeps
from skillsight.inference.partial_mastery.records import (
    BlockState,
    Dependencies,
    KernelDraws,
    SweepOutputs,
    SweepSchedule,
)
from skillsight.model import Model, Parameters
from skillsight.model.partial_mastery import build_closure_matrix, build_required_matrix, expand_coefficients
from skillsight.numerics.parallel import map_in_threads
from skillsight.numerics.simd_float32 import LANE_COUNT, allocate_aligned, copy_aligned

type OutputName = Literal["mastery", "predictions", "log_weights", "discrepancies"]

_MIN_CHUNK_ROWS = 8 * LANE_COUNT
_MAX_CHUNK_ROWS = 256 * LANE_COUNT
_TARGET_CHUNK_COUNT = 16


class ChunkSamples(NamedTuple):
    """`SweepOutputs` of some rows. An output that was not requested has an empty last axis.

    mastery        [row, attribute] mean
    predictions    [row, item_step] mean
    profiles       uint8 [row, sample, byte] the bits of z > 0, least significant first
    log_weights    [row, stage]
    discrepancies  [2, stage]
    """

    mastery: np.ndarray
    predictions: np.ndarray
    profiles: np.ndarray
    log_weights: np.ndarray
    discrepancies: np.ndarray


class ConditionalSampler:
    """Samples students' latent variables at `draws` [draw], which `encoded` does not update."""

    def __init__(self, model: Model, draws: Parameters, threads: int | None) -> None:
        required_matrix = build_required_matrix(model)
        closure = build_closure_matrix(model)
        affected_steps = np.vstack([(required_matrix @ closure).T, np.ones(len(required_matrix), bool)])
        index_lists = map(build_index_lists, (required_matrix, closure, closure.T, affected_steps))
        is_first_step = np.array([(step.step or 1) == 1 for step in model.q.item_steps])
        self._dependencies = Dependencies._make([*index_lists, is_first_step])
        coefficients = expand_coefficients(model, draws.coefficients)
        arrays = (coefficients, draws.difficulty, draws.slope, draws.temperature[:, 0])
        self._draws = KernelDraws(*map(copy_aligned, arrays))
        self._threads = threads

    def map_chunks[Value](
        self,
        summarize: Callable[[slice, ChunkSamples], Value],
        encoded: EncodedResponses,
        keys: np.ndarray,
        schedule: SweepSchedule,
        output_names: Collection[OutputName] = (),
        profile_count: int = 0,
    ) -> Iterator[Value]:
        """Yields `summarize(rows, samples)` for consecutive slices of the rows. `keys` is uint32 [row]."""
        chunk_size = LANE_COUNT * (len(keys) // (LANE_COUNT * _TARGET_CHUNK_COUNT))
        chunk_size = min(max(chunk_size, _MIN_CHUNK_ROWS), _MAX_CHUNK_ROWS)
        chunks = [
            slice(start, min(start + chunk_size, len(keys))) for start in range(0, len(keys), chunk_size)
        ]

        def process_chunk(rows: slice) -> Value:
            samples = self._sample_chunk(
                encoded.take(rows), keys[rows], schedule, output_names, profile_count
            )
            return summarize(rows, samples)

        return map_in_threads(process_chunk, chunks, self._threads)

    def _sample_chunk(
        self,
        encoded: EncodedResponses,
        keys: np.ndarray,
        schedule: SweepSchedule,
        output_names: Collection[OutputName],
        profile_count: int,
    ) -> ChunkSamples:
        blocks = build_response_blocks(encoded.responses, encoded.group)
        step_count, block_count, _ = blocks.signs.shape
        padded_row_count = block_count * LANE_COUNT
        attribute_count = self._draws.slope.shape[-1]
        stage_count = len(schedule.draw_indices)
        padded_keys = np.zeros(padded_row_count, np.uint32)
        padded_keys[blocks.slot] = keys

        def allocate_output(name: OutputName, length: int) -> np.ndarray:
            return allocate_aligned(length if name in output_names else 0, block_count, LANE_COUNT)

        def select_rows(output: np.ndarray) -> np.ndarray:
            return output.reshape(len(output), padded_row_count).T[blocks.slot].astype(float)

        outputs = SweepOutputs(
            mastery=allocate_output("mastery", attribute_count),
            predictions=allocate_output("predictions", step_count),
            profiles=np.zeros((profile_count, -(-attribute_count // 8), padded_row_count), np.uint8),
            log_weights=allocate_output("log_weights", stage_count),
            discrepancies=np.zeros((stage_count if "discrepancies" in output_names else 0, 2)),
        )
        state = _allocate_state(attribute_count, step_count)
        run_sweeps(self._dependencies, self._draws, blocks, padded_keys, schedule, state, outputs)
        recorded_sweep_count = max(stage_count * schedule.recorded_count, 1)
        return ChunkSamples(
            mastery=select_rows(outputs.mastery) / recorded_sweep_count,
            predictions=select_rows(outputs.predictions) / recorded_sweep_count,
            profiles=outputs.profiles.transpose(2, 0, 1)[blocks.slot],
            log_weights=select_rows(outputs.log_weights),
            discrepancies=outputs.discrepancies.T,
        )


def _allocate_state(attribute_count: int, step_count: int) -> BlockState:
    return BlockState(
        keys=np.zeros(LANE_COUNT, np.uint32),
        ability=allocate_aligned(LANE_COUNT),
        propensities=allocate_aligned(attribute_count, LANE_COUNT),
        base_degrees=allocate_aligned(attribute_count, LANE_COUNT),
        degrees=allocate_aligned(attribute_count, LANE_COUNT),
        signs=allocate_aligned(step_count, LANE_COUNT),
        is_answered=np.zeros(step_count, bool),
        denominators=copy_aligned(np.ones((step_count, LANE_COUNT))),
        proposed_denominators=copy_aligned(np.ones((step_count, LANE_COUNT))),
        counters=np.zeros(2, np.int64),
    )


class DistinctRows(NamedTuple):
    """`inverse` [row] indexes the distinct rows. `keys` depend only on a row's values and the seed."""

    encoded: EncodedResponses
    keys: np.ndarray
    inverse: np.ndarray


def find_distinct_rows(encoded: EncodedResponses, seed: int) -> DistinctRows:
    """Compares rows by a 64-bit multiplicative hash of their responses and group."""
    step_count = encoded.responses.shape[1]
    multipliers = np.random.default_rng(seed).integers(2**63, size=step_count + 1) | 1
    hashes = np.einsum("rs,s->r", encoded.responses, multipliers[:-1]) + (encoded.group + 1) * multipliers[-1]
    distinct_hashes, first_rows, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return DistinctRows(encoded.take(first_rows), (distinct_hashes >> 32).astype(np.uint32), inverse)


def generate_independent_keys(row_count: int, seed: int) -> np.ndarray:
    """uint32 [row], under which rows with equal responses get independent samples."""
    return np.random.default_rng(seed).integers(2**32, size=row_count, dtype=np.uint32)
