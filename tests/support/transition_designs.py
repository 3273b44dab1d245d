"""Simulates two groups whose skills change by known gain and loss probabilities, without the library."""

import numpy as np

from skillsight.data import Dataset, QMatrix

Q_ENTRIES = np.array([[1, 0]] * 3 + [[0, 1]] * 3 + [[1, 1]] * 2)
GROUPS = ("control", "treated")
INITIAL_MASTERY = 0.4
# [group, skill]
GAIN = np.array([[0.2, 0.3], [0.6, 0.3]])
LOSS = np.array([[0.1, 0.2], [0.1, 0.2]])
GUESS = SLIP = 0.15


def simulate_study(student_count, occasion_count=2, absence_probability=0.0, seed=1):
    """DINA items, all of which repeat. The roster column "group" alternates between GROUPS."""
    rng = np.random.default_rng(seed)
    group = np.arange(student_count) % len(GROUPS)
    profiles = [rng.random((student_count, 2)) < INITIAL_MASTERY]
    for _ in range(occasion_count - 1):
        profiles.append(rng.random((student_count, 2)) < np.where(profiles[-1], 1 - LOSS[group], GAIN[group]))
    has_all_skills = np.concatenate(profiles) @ Q_ENTRIES.T == Q_ENTRIES.sum(1)
    scores = rng.random(has_all_skills.shape) < np.where(has_all_skills, 1 - SLIP, GUESS)
    data = Dataset(
        [f"S{student}" for student in range(student_count)] * occasion_count,
        scores.astype(np.int8),
        QMatrix.from_array(Q_ENTRIES, [f"Q{item + 1}" for item in range(len(Q_ENTRIES))], ["add", "divide"]),
        roster={"group": [GROUPS[index] for index in group] * occasion_count},
        occasions=tuple(f"Week {occasion + 1}" for occasion in range(occasion_count)),
        occasion=np.repeat(np.arange(occasion_count), student_count),
    )
    return data.take(np.flatnonzero(rng.random(len(data)) >= absence_probability))
