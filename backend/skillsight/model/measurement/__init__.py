"""Item models: the probability of a correct response, given a profile."""

from skillsight.model.measurement.item_model import ItemDesign, ItemModel, build_item_model
from skillsight.model.measurement.links import Link
from skillsight.model.measurement.registry import ITEM_MODELS, ItemModelType
from skillsight.model.measurement.terms import Term

__all__ = ["ITEM_MODELS", "ItemDesign", "ItemModel", "ItemModelType", "Link", "Term", "build_item_model"]
