"""Structural models: the distribution of attribute profiles in each group of students."""

from skillsight.model.structural.base import AdministrationDesign, StructuralModel
from skillsight.model.structural.covariates import CovariateStructure
from skillsight.model.structural.higher_order import HigherOrderStructure
from skillsight.model.structural.independent import IndependentStructure
from skillsight.model.structural.logistic import LogisticStructure
from skillsight.model.structural.longitudinal import LongitudinalStructure
from skillsight.model.structural.registry import STRUCTURES, build_structure
from skillsight.model.structural.saturated import SaturatedStructure
from skillsight.model.structural.saturated_transition import SaturatedTransitionStructure
from skillsight.model.structural.transition import EMPTY_SCHEDULE, OccasionSchedule, TransitionStructure

__all__ = [
    "EMPTY_SCHEDULE",
    "STRUCTURES",
    "AdministrationDesign",
    "CovariateStructure",
    "HigherOrderStructure",
    "IndependentStructure",
    "LogisticStructure",
    "LongitudinalStructure",
    "OccasionSchedule",
    "SaturatedStructure",
    "SaturatedTransitionStructure",
    "StructuralModel",
    "TransitionStructure",
    "build_structure",
]
