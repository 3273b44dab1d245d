"""The library, the command's output directory and the API give the same teaching tables."""

import csv
import io

import pytest

from skillsight.exports.outputs import write_outputs
from tests.support.school_fits import fit_school
from tests.support.term_fits import fit_term

pytestmark = pytest.mark.sqlite_only

# The server stores probabilities in steps of 1 / 30,000.
QUANTIZATION_TOLERANCE = 1e-4


def parse_cells(content):
    rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    return [float(cell) if cell.replace(".", "", 1).isdigit() else cell for row in rows for cell in row]


@pytest.mark.parametrize(
    ("create_result", "term_tables"), [(fit_school, ()), (fit_term, ("so_far", "growth"))]
)
def test_output_directory_matches_api_downloads(client, store_result, tmp_path, create_result, term_tables):
    fit_path = store_result(create_result())
    write_outputs(create_result(), tmp_path / "output", "Quiz")
    for name in ("reteach", "small_groups", "questions", "classes", *term_tables):
        response = client.get(f"/api{fit_path}/tables/{name}.csv").raise_for_status()
        expected = parse_cells((tmp_path / "output" / f"{name}.csv").read_bytes())
        assert parse_cells(response.content) == pytest.approx(expected, abs=QUANTIZATION_TOLERANCE)
