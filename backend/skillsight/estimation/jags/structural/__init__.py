"""The parts of the JAGS engine that depend on the structural model, selected by its class."""

from skillsight.estimation.jags.structural.base import JagsStructure
from skillsight.estimation.jags.structural.logistic import (
    CovariateJags,
    HigherOrderJags,
    IndependentJags,
    LongitudinalJags,
)
from skillsight.estimation.jags.structural.saturated import SaturatedJags, SaturatedTransitionJags
from skillsight.estimation.jags.structural.transition import TransitionJags
from skillsight.model import Model, StructuralModel
from skillsight.model.structural import (
    CovariateStructure,
    HigherOrderStructure,
    IndependentStructure,
    LongitudinalStructure,
    SaturatedStructure,
    SaturatedTransitionStructure,
)
from skillsight.model.structural.transition import TransitionStructure

_JAGS_STRUCTURES: dict[type[StructuralModel], type[JagsStructure]] = {
    SaturatedStructure: SaturatedJags,
    SaturatedTransitionStructure: SaturatedTransitionJags,
    IndependentStructure: IndependentJags,
    HigherOrderStructure: HigherOrderJags,
    CovariateStructure: CovariateJags,
    LongitudinalStructure: LongitudinalJags,
    TransitionStructure: TransitionJags,
}


def create_jags_structure(model: Model) -> JagsStructure:
    return _JAGS_STRUCTURES[type(model.structure)](model)
