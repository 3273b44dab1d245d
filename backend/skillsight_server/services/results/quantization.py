"""Mastery probabilities as uint16 codes, so that a page scans 100,000 students in a millisecond.

A probability that is a multiple of 1 / QUANTIZATION_STEPS has an even code, and any other has an odd
code. Every threshold is such a multiple, so codes and probabilities give identical classifications.
"""

import numpy as np

from skillsight.results.diagnosis import StatusMasks, Thresholds

QUANTIZATION_STEPS = 30_000
MAX_CODE = 2 * QUANTIZATION_STEPS
NOT_ASSESSED = np.iinfo(np.uint16).max


def quantize_probabilities(probabilities: np.ndarray) -> np.ndarray:
    """NaN is NOT_ASSESSED."""
    nearest_step = np.rint(probabilities * QUANTIZATION_STEPS)
    codes = 2 * nearest_step + np.sign(probabilities - nearest_step / QUANTIZATION_STEPS)
    return np.where(np.isnan(codes), NOT_ASSESSED, codes).astype(np.uint16)


def dequantize_probabilities(codes: np.ndarray) -> np.ndarray:
    """float32, with 0 for NOT_ASSESSED."""
    return (codes * (codes != NOT_ASSESSED)).astype(np.float32) / np.float32(MAX_CODE)


def restore_probabilities(codes: np.ndarray, dtype: type[np.floating] = np.float32) -> np.ndarray:
    """Return probabilities with the same classifications as `codes`, and NaN for NOT_ASSESSED."""
    probabilities = codes / dtype(MAX_CODE)
    probabilities[codes == NOT_ASSESSED] = np.nan
    return probabilities


def classify_mastery(codes: np.ndarray, thresholds: Thresholds) -> StatusMasks:
    return StatusMasks.from_thresholds(
        codes,
        is_assessed=codes != NOT_ASSESSED,
        not_yet=2 * round(thresholds.not_yet * QUANTIZATION_STEPS),
        mastered=2 * round(thresholds.mastered * QUANTIZATION_STEPS),
    )
