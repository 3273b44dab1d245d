"""Small datasets simulated from a DINA model with known parameters."""

import numpy as np

from skillsight.data import Dataset, QMatrix

Q_ENTRIES = np.array([[1, 0], [0, 1], [1, 1]] * 4)


def build_dataset(scores, q_entries=Q_ENTRIES, **fields):
    items, skills = [f"Q{n + 1}" for n in range(len(q_entries))], list("abcdefgh"[: q_entries.shape[1]])
    students = [f"s{n}" for n in range(len(scores))]
    return Dataset(
        students, np.asarray(scores, np.int8), QMatrix.from_array(q_entries, items, skills), **fields
    )


def simulate_dina(student_count=300, q_entries=Q_ENTRIES, seed=0, mastery_rate=0.5, guess=0.2, slip=0.1):
    """Returns the simulated scores and the true attribute profiles."""
    rng = np.random.default_rng(seed)
    profiles = rng.random((student_count, q_entries.shape[1])) < mastery_rate
    probabilities = np.where(profiles @ q_entries.T == q_entries.sum(1), 1 - slip, guess)
    return (rng.random(probabilities.shape) < probabilities).astype(np.int8), profiles
