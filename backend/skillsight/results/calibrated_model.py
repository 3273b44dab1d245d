"""A model with estimated parameters and no student data, and its JSON format."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skillsight import notebook
from skillsight.data import Marking, QMatrix
from skillsight.data.covariates import Covariate
from skillsight.data.marking import deserialize_markings, serialize_markings
from skillsight.display import Display, Displayable
from skillsight.errors import InputError
from skillsight.model import Model, Parameters, build_model
from skillsight.model.structural import EMPTY_SCHEDULE, OccasionSchedule, TransitionStructure
from skillsight.options import FitOptions
from skillsight.results.calibration_checks import validate_parameters, validate_shapes, validate_summary
from skillsight.serialization.dataset import (
    deserialize_dates,
    deserialize_q_matrix,
    serialize_dates,
    serialize_q_matrix,
)
from skillsight.serialization.parameters import deserialize_parameters, serialize_parameters

FORMAT_NAME = "skillsight-calibration"
FORMAT_VERSION = 3


@dataclass(frozen=True, eq=False, repr=False)
class CalibratedModel(Displayable):
    """The state of a `Calibration`.

    draws           [draw] of the parameters over which a diagnosis is averaged; EM has one
    summary         `Result.summary()` without the statistics of the students' diagnoses
    labels          the question text by item, by which new responses are matched
    markings        the scoring rules, which new responses inherit; None in format version 1
    occasion_items  [occasion] the items that have a response; empty in format version 1
    """

    model: Model
    options: FitOptions
    draws: Parameters
    summary: dict[str, Any]
    labels: dict[str, str]
    markings: tuple[Marking, ...] | None = ()
    occasion_items: tuple[tuple[str, ...], ...] = ()

    @property
    def q(self) -> QMatrix:
        return self.model.q

    def _build_display(self) -> Display:
        return notebook.describe_calibration(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the stored format, which a later version also reads."""
        return type(self).from_dict, (self.to_dict(),)

    def to_dict(self) -> dict[str, Any]:
        """The content of calibration.json."""
        structure = self.model.structure
        schedule = structure.schedule if isinstance(structure, TransitionStructure) else EMPTY_SCHEDULE
        return {
            "format": FORMAT_NAME,
            "version": FORMAT_VERSION,
            "q": serialize_q_matrix(self.q),
            "labels": self.labels,
            "markings": serialize_markings(self.markings),
            "options": self.options.model_dump(exclude={"threads"}),
            "groups": self.model.groups,
            "occasions": self.model.structure.occasions,
            "occasion_items": self.occasion_items,
            "anchors": self.model.anchors,
            "covariates": [
                {"column": column, "categories": categories, "means": means, "scale": scale}
                for column, categories, means, scale in self.model.covariates
            ],
            "first_occasions": schedule.first_occasions,
            "occasion_dates": serialize_dates(schedule.dates),
            "summary": self.summary,
            "draws": {key: array.tolist() for key, array in serialize_parameters(self.draws).items()},
        }

    def to_json(self) -> str:
        """The text of calibration.json."""
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        """The inverse of `to_dict`. Use `from_json` for untrusted input."""
        if record["format"] != FORMAT_NAME:
            raise ValueError(f"format is {record['format']!r}, expected {FORMAT_NAME!r}")
        if record["version"] > FORMAT_VERSION:
            raise InputError("This calibration comes from a newer Skillsight. Upgrade Skillsight to use it.")
        options = FitOptions(**record["options"])
        q = deserialize_q_matrix(record["q"])
        groups = tuple(record["groups"])
        anchors = tuple(record["anchors"])
        if not groups or any(index < 0 for index in anchors) or (q.required_levels < 0).any():
            raise ValueError("groups is empty, or anchors or q contains a negative value")
        schedule = OccasionSchedule(
            tuple(record.get("first_occasions", ())), deserialize_dates(record.get("occasion_dates", ()))
        )
        covariates = tuple(map(_deserialize_covariate, record.get("covariates", ())))
        model = build_model(q, options, groups, tuple(record["occasions"]), anchors, schedule, covariates)
        draws = deserialize_parameters(
            {key: np.array(values, float) for key, values in record["draws"].items()}
        )
        validate_shapes(model, draws)
        occasion_items = tuple(tuple(map(str, items)) for items in record.get("occasion_items", ()))
        if len(occasion_items) not in (0, len(model.structure.occasions)):
            raise ValueError("occasion_items and occasions differ in length")
        return cls(
            model=model,
            options=options,
            draws=draws,
            summary=dict(record["summary"]),
            labels={item: str(text) for item, text in record["labels"].items()},
            markings=None if record["version"] == 1 else deserialize_markings(record["markings"]),
            occasion_items=occasion_items,
        )

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Raises InputError unless `text` is a valid calibration."""
        try:
            calibration = cls.from_dict(json.loads(text))
            validate_parameters(calibration.model, calibration.draws)
            validate_summary(calibration.model, calibration.summary)
            return calibration
        except InputError:
            raise
        except ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError:
            raise InputError(
                "This is not a Skillsight calibration, or it has been changed. "
                "Use the calibration.json of a fit."
            ) from None


def _deserialize_covariate(record: dict[str, Any]) -> Covariate:
    categories = tuple(map(str, record["categories"]))
    covariate = Covariate(
        str(record["column"]), categories, tuple(map(float, record["means"])), float(record["scale"])
    )
    is_finite = np.isfinite([*covariate.means, covariate.scale]).all()
    if not is_finite or covariate.scale <= 0 or len(covariate.means) != len(covariate.effect_names):
        raise ValueError(f"{covariate} has an invalid mean or scale")
    return covariate
