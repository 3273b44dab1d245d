"""Scores an estimated Q-matrix against the true one."""

from skillsight.estimation.q_matrix.alignment import match_skills


def compute_entry_accuracy(entries, true_entries):
    """The proportion of equal entries, under the optimal permutation of the skills."""
    return float((entries[:, match_skills(entries, 2 * true_entries - 1)] == true_entries).mean())
