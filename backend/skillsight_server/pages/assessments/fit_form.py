"""The fit form. Its fields are generated from the JSON schema of FitOptions."""

from collections import Counter
from typing import Any, NamedTuple

from starlette.datastructures import FormData

from skillsight.errors import InputError
from skillsight.model.measurement import ITEM_MODELS
from skillsight.model.prior_settings import parse_prior_settings
from skillsight.model.priors import FLAT_PRIORS, PRESETS
from skillsight.options import FitOptions
from skillsight.validation import build_unique_mapping

VALUE_LABELS = {
    "auto": "Choose for me",
    "em": "EM",
    "mcmc": "MCMC",
    "jags": "JAGS",
    "true": "Yes",
    "false": "No",
}
MODEL_TITLES = {name: model_type.title for name, model_type in ITEM_MODELS.items()}
PRIOR_EXAMPLES = {parameter: f"{parameter}, as {prior}" for parameter, prior in FLAT_PRIORS.items()}
# The options that are rendered in separate sections of the form.
SEPARATE_FIELDS = ("covariates", "fixed", "initial_values")


class FormField(NamedTuple):
    """A select if it has `choices`, a number if it has `bounds`, and text otherwise."""

    name: str
    hint: str
    default: str
    choices: dict[str, str] | None
    bounds: dict[str, int] | None


class FitFormData(NamedTuple):
    """The form's state: a value for each field, item models by item, and (parameter, item, prior) rows.

    `link_to` is the id of an earlier fit, or empty.
    """

    values: dict[str, str]
    models: dict[str, str]
    priors: list[tuple[str, str, str]]
    covariates: list[str]
    link_to: str = ""

    @classmethod
    def from_form(cls, form: FormData) -> FitFormData:
        field_values = {key: str(value).strip() for key, value in form.items() if key != "covariates"}
        prior_rows = zip(
            *(form.getlist(f"prior:{field_suffix}") for field_suffix in ("parameter", "item", "value")),
            strict=False,
        )
        return cls(
            {name: field_values[name] for name in FitOptions.model_fields if field_values.get(name)},
            {
                key.removeprefix("model:"): value
                for key, value in field_values.items()
                if key.startswith("model:") and value
            },
            [(str(parameter), str(item), str(value)) for parameter, item, value in prior_rows if value],
            [str(name) for name in form.getlist("covariates") if name],
            field_values.get("link_to", ""),
        )

    @classmethod
    def from_options(cls, options: dict[str, Any], items: list[str]) -> FitFormData:
        """Prefill from stored `options`, omitting list values such as `hierarchy`."""
        scalar_names = (name for name, value in options.items() if not isinstance(value, list | dict))
        values = {name: _format_value(options[name]) for name in scalar_names if name != "priors"}
        for name in ("fixed", "initial_values"):
            values[name] = "\n".join(f"{key}={value}" for key, value in options.get(name, {}).items())
        models = options.get("model", {})
        if not isinstance(models, dict):
            models = {} if isinstance(models, str) else dict(zip(items, models, strict=False))
        if models:
            [(values["model"], _)] = Counter(models.values()).most_common(1)
        priors = parse_prior_settings(options.get("priors"))
        if "preset" in priors:
            values["priors"] = priors.pop("preset")
        return cls(
            values,
            {item: models[item] for item in items if item in models and models[item] != values["model"]},
            [(*key.removesuffix("]").partition("[")[::2], prior) for key, prior in priors.items()],
            options.get("covariates", []),
        )

    def to_options(self, items: list[str]) -> FitOptions:
        options: dict[str, Any] = {**self.values, "covariates": self.covariates}
        if self.models:
            default_model = options.get("model", "auto")
            options["model"] = (
                dict.fromkeys(items, "flexible" if default_model == "auto" else default_model) | self.models
            )
        if self.priors:
            preset_entries = [("preset", options["priors"])] if "priors" in options else []
            prior_entries = [
                (f"{parameter}[{item}]" if item else parameter, prior)
                for parameter, item, prior in self.priors
            ]
            try:
                options["priors"] = build_unique_mapping(preset_entries + prior_entries)
            except InputError as error:
                raise InputError(f"The prior of {error}.") from None
        return FitOptions.from_values(**options)


def build_form_fields(roster_headers: list[str]) -> list[FormField]:
    column_choices = {"": "None"} | {header: header for header in roster_headers}
    preset_choices = {"": "The usual ones"} | {name: name.capitalize() for name in PRESETS}
    explicit_choices = {
        "model": {"auto": VALUE_LABELS["auto"]} | MODEL_TITLES,
        "partial_mastery": {
            "": VALUE_LABELS["auto"],
            "true": VALUE_LABELS["true"],
            "false": VALUE_LABELS["false"],
        },
        "priors": preset_choices,
        "group": column_choices,
        "weight": column_choices,
    }
    hints = {
        "model": "How skills produce answers.",
        "partial_mastery": "Whether a student can have a skill to a degree.",
        "priors": "A preset. Single ones can be set below.",
    }
    fields = []
    for name, schema in FitOptions.model_json_schema()["properties"].items():
        type_schema = schema.get("anyOf", [schema])[0]
        values = ["true", "false"] if type_schema.get("type") == "boolean" else type_schema.get("enum", [])
        choices = explicit_choices.get(name) or {
            value: VALUE_LABELS.get(value, value.capitalize()) for value in values
        }
        bounds = (
            {"min": type_schema.get("minimum"), "max": type_schema.get("maximum")}
            if type_schema.get("type") == "integer"
            else None
        )
        fields.append(
            FormField(
                name,
                hints.get(name, schema["description"]),
                _format_value(schema["default"]),
                choices,
                bounds,
            )
        )
    return fields


def _format_value(value: object) -> str:
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)
