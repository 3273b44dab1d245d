"""The input of a fit: scores, a Q-matrix and a roster."""

from skillsight.data.dataset import MISSING, Dataset
from skillsight.data.marking import ItemMarking, Marking
from skillsight.data.qmatrix import ItemStep, QMatrix, QRow

__all__ = ["MISSING", "Dataset", "ItemMarking", "ItemStep", "Marking", "QMatrix", "QRow"]
