"""Every file of the shared reader cases and exports, with its options and its expected result."""

import csv
import shlex
from dataclasses import dataclass
from pathlib import Path

from tests.support import shared_data

# The regex that each error message must match. The expected file has only a paraphrase.
REFUSAL_PATTERNS = {
    "google_sheet": "Google Forms response sheet.*key for all 4 questions",
    "gradescope_gradebook": "gradebook.*Download Grades",
    "long_skill_log": "row for each answer.*correct.*no column names the question",
}


@dataclass(frozen=True)
class ReaderCase:
    """`options` is keyed by library option name. The value of `q`, and of a key file, is a Path."""

    path: Path
    options: dict

    @property
    def refusal_pattern(self):
        is_refused = self.path.with_suffix(".expected.csv").read_text("utf-8").startswith("Refuse:")
        return REFUSAL_PATTERNS[self.path.stem] if is_refused else None

    def assert_result(self, students):
        """`students` is a list of (accepted labels, scores as text)."""
        _, *expected_rows = csv.reader(self.path.with_suffix(".expected.csv").read_text("utf-8").splitlines())
        assert [scores for _, scores in students] == [row[1:] for row in expected_rows], self.path.name
        names = self.read_names_by_response_id()
        for (labels, _), row in zip(students, expected_rows, strict=True):
            assert names.get(row[0], row[0]) in labels, self.path.name

    def read_names_by_response_id(self):
        """One expected file has Qualtrics's response ids, which identify an attempt and are not kept."""
        if self.path.stem != "qualtrics_legacy":
            return {}
        return {row[0]: row[2] for row in csv.reader(self.path.read_text("utf-8").splitlines())}


def list_cases():
    """Empty if the shared directory is absent."""
    cases, directory = [], shared_data.SHARED_DIRECTORY / "reader_cases"
    if not directory.is_dir():
        return cases
    for row in csv.DictReader((directory / "cases.csv").read_text("utf-8").splitlines()):
        tokens = shlex.split(row["arguments"])
        options = {
            flag[2:].replace("-", "_"): value for flag, value in zip(tokens[::2], tokens[1::2], strict=True)
        }
        cases.append(
            ReaderCase(
                directory / row["file"],
                options | {name: directory / options[name] for name in {"q"} & {*options}},
            )
        )
    for path in sorted((shared_data.SHARED_DIRECTORY / "exports").iterdir()):
        if len(path.suffixes) == 1 and path.with_suffix(".expected.csv").exists():
            key_path = path.with_suffix(".key.csv")
            cases.append(ReaderCase(path, {"key": key_path} if key_path.exists() else {}))
    return cases
