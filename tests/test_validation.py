import pytest

from skillsight import InputError
from skillsight.options import FitOptions
from skillsight.reading.choices import Choices


@pytest.mark.parametrize(
    ("model", "values", "expected"),
    [
        (FitOptions, {"chains": "four"}, "Option chains: give a whole number."),
        (FitOptions, {"starts": 20_000}, "Option starts: give a number of at most 10,000."),
        (FitOptions, {"monotone": "perhaps"}, "Option monotone: give true or false."),
        (FitOptions, {"engine": "stan"}, "Option engine: give 'auto', 'em', 'mcmc' or 'jags'."),
        (
            FitOptions,
            {"model": '["dina"'},
            "Option model: give valid JSON; check its quotes, commas and brackets.",
        ),
        (FitOptions, {"model": 5}, "Option model: give text, or a list, or a mapping of names to values."),
        (Choices, {"maximums": {"Q1": "two"}}, "Option maximums: give a number."),
    ],
)
def test_an_invalid_option_is_reported_with_the_expected_value(model, values, expected):
    with pytest.raises(InputError) as error:
        model.from_values(**values)
    assert str(error.value) == expected
