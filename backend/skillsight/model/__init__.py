"""The definition of a cognitive diagnosis model, which every engine and analysis reads."""

from skillsight.model.building import build_model
from skillsight.model.measurement import ITEM_MODELS, ItemModel, Link
from skillsight.model.model import Model
from skillsight.model.parameters import Parameters
from skillsight.model.simulate import simulate
from skillsight.model.structural import StructuralModel

__all__ = [
    "ITEM_MODELS",
    "ItemModel",
    "Link",
    "Model",
    "Parameters",
    "StructuralModel",
    "build_model",
    "simulate",
]
