"""Parses response files and Q-matrices into a Dataset.

A source's cells become a Table (tables/), whose layout yields ParsedResponses (layouts/). An Upload stores
these, and reads one under Choices into Responses, which with a Q-matrix give the Dataset.
"""

from typing import Any, Unpack

from skillsight.data import Dataset
from skillsight.keywords import ReadKeywords
from skillsight.reading import limits
from skillsight.reading.answer_keys import normalize_key_option
from skillsight.reading.choices import Choices, ImportPrompt
from skillsight.reading.example import Example, SkillDescription, example
from skillsight.reading.mapping import ReadOptions, TableMapping
from skillsight.reading.occasions import (
    add_occasion,
    build_later_item_names,
    propose_anchors,
    unmatched_students,
)
from skillsight.reading.parsing import parse_upload
from skillsight.reading.q_advice import QMatrixAdvice, review_q_matrix
from skillsight.reading.q_file import read_q_matrix
from skillsight.reading.q_template import build_q_table
from skillsight.reading.responses import Responses
from skillsight.reading.retest import read_retest
from skillsight.reading.roster_join import join_roster
from skillsight.reading.source_ids import attach_source_ids
from skillsight.reading.tables import File
from skillsight.reading.upload import Upload
from skillsight.signatures import document_keywords

__all__ = [
    "Choices",
    "Example",
    "File",
    "ImportPrompt",
    "QMatrixAdvice",
    "ReadOptions",
    "Responses",
    "SkillDescription",
    "TableMapping",
    "Upload",
    "add_occasion",
    "build_later_item_names",
    "build_q_table",
    "example",
    "limits",
    "load",
    "normalize_key_option",
    "parse_upload",
    "propose_anchors",
    "read",
    "read_q_matrix",
    "read_retest",
    "review_q_matrix",
    "unmatched_students",
]


def read(responses: Any, q: Any = None, *, key: Any = None, **choices: Any) -> Responses:
    """As `load`, but `q` is optional, and blocking prompts are returned in `problems` instead of raised."""
    options = ReadOptions.from_values(key=normalize_key_option(key), **choices)
    return parse_upload(responses, options).read_responses(options, q)


@document_keywords(ReadKeywords, ReadOptions)
def load(responses: Any, q: Any, *, roster: Any = None, **choices: Unpack[ReadKeywords]) -> Dataset:
    """Builds a Dataset from responses and a Q-matrix, each a path, a data frame or an array.

    `responses` may also be a list of one quiz's files, such as one for each class. Each option that is
    left out takes the default for the file's layout. `roster` is a file or frame with a row for each
    student, whose columns are joined by student ID for the options `covariates`, `group` and `weight`.
    """
    data = attach_source_ids(read(responses, q, **choices).dataset(), responses)
    return data if roster is None else join_roster(data, roster)
