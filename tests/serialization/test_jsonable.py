"""Conversion to the types that JSON accepts."""

import json

import numpy as np
import pytest

from skillsight.serialization.jsonable import to_jsonable


def test_nested_values_become_json_with_null_for_non_finite_numbers():
    value = {
        "floats": np.array([[0.5, np.nan], [np.inf, 2]]),
        "integers": np.arange(2),
        "objects": np.array(["a", np.nan], object),
        "scalars": (np.float64("nan"), np.int8(3), np.True_, np.str_("b"), -np.inf, None),
    }
    assert json.dumps(to_jsonable(value), allow_nan=False) == (
        '{"floats": [[0.5, null], [null, 2.0]], "integers": [0, 1], "objects": ["a", null], '
        '"scalars": [null, 3, true, "b", null, null]}'
    )


def test_unsupported_type_raises_type_error():
    with pytest.raises(TypeError, match="set"):
        to_jsonable({"members": {1}})
