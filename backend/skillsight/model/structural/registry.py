"""The structural models by the value of the fit option `structure`."""

from skillsight.errors import InputError, format_list
from skillsight.model.latent_classes import ProfileSpace
from skillsight.model.structural.base import StructuralModel
from skillsight.model.structural.higher_order import HigherOrderStructure
from skillsight.model.structural.independent import IndependentStructure
from skillsight.model.structural.longitudinal import LongitudinalStructure
from skillsight.model.structural.saturated import SaturatedStructure
from skillsight.model.structural.saturated_transition import SaturatedTransitionStructure
from skillsight.model.structural.transition import OccasionSchedule, TransitionStructure

# Each is nested in those that follow it.
STRUCTURES: dict[str, type[StructuralModel]] = {
    IndependentStructure.name: IndependentStructure,
    HigherOrderStructure.name: HigherOrderStructure,
    SaturatedStructure.name: SaturatedStructure,
}
_LONGITUDINAL_STRUCTURES: dict[str, type[StructuralModel]] = {
    LongitudinalStructure.name: LongitudinalStructure,
    SaturatedTransitionStructure.name: SaturatedTransitionStructure,
}


def build_structure(
    name: str,
    space: ProfileSpace,
    groups: tuple[str, ...],
    occasions: tuple[str, ...],
    schedule: OccasionSchedule,
    has_degrees: bool,
) -> StructuralModel:
    """Only the transition structure takes `schedule` and `has_degrees`."""
    if name == TransitionStructure.name:
        if not occasions:
            raise InputError(
                "Option structure: transition needs several occasions, and these responses have one. "
                "Add a later quiz, or leave the structure on auto."
            )
        return TransitionStructure(space, groups, occasions, schedule, has_degrees)
    if not occasions:
        return STRUCTURES[name](space, groups)
    if name not in _LONGITUDINAL_STRUCTURES:
        raise InputError(
            f"Option structure: {name} is not defined over occasions. Leave the structure on auto, or "
            f"choose from {format_list([TransitionStructure.name, *_LONGITUDINAL_STRUCTURES])}."
        )
    return _LONGITUDINAL_STRUCTURES[name](space, groups, occasions)
