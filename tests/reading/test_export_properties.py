"""Known scores, written in any export layout, are read correctly or raise a blocking prompt."""

import csv
import io

import pytest

from skillsight.reading import File, read
from tests.support import export_writers

WRITERS = {
    "Blackboard": export_writers.write_blackboard,
    "Brightspace": export_writers.write_brightspace,
    "Canvas Classic": export_writers.write_canvas_classic,
    "Canvas New Quizzes": export_writers.write_canvas_new_quizzes,
    "Google Forms quiz": export_writers.write_google_forms,
    "Google Forms response sheet": export_writers.write_google_sheet,
    "Gradescope": export_writers.write_gradescope,
    "Kahoot": export_writers.write_kahoot,
    "Microsoft Forms": export_writers.write_microsoft_forms,
    "Moodle Offline Quiz": export_writers.write_offline_quiz,
    "Moodle quiz, Grades": export_writers.write_moodle_grades,
    "Moodle quiz, Responses": export_writers.write_moodle_responses,
    "Qualtrics": export_writers.write_qualtrics,
    "WeBWorK": export_writers.write_webwork,
    "ZipGrade": export_writers.write_zipgrade,
}
KEYED_LAYOUTS = {"Google Forms response sheet", "Qualtrics"}
# These layouts have no attempt numbers, and either no dates or dates such as 01/02.
UNORDERED_LAYOUTS = {"Blackboard", "ZipGrade", "Microsoft Forms", "Google Forms response sheet"}
SEEDS = range(24)


@pytest.mark.parametrize("layout", WRITERS)
def test_export_gives_the_known_scores_or_a_blocking_prompt(layout):
    for seed in SEEDS:
        quiz, buffer = export_writers.SimulatedQuiz(seed), io.StringIO()
        csv.writer(buffer, delimiter=quiz.translate(",", ";", ",")).writerows(WRITERS[layout](quiz))
        key = ["A"] * len(quiz.points) if layout in KEYED_LAYOUTS else None

        responses = read(File("quiz.csv", buffer.getvalue()), key=key, versions="same")

        assert responses.layout.startswith(layout), seed
        prompts = {prompt.key: prompt for prompt in responses.decisions}
        assert "totals" not in prompts, seed
        if responses.problems:
            assert layout in UNORDERED_LAYOUTS, seed
            assert len(quiz.attempts) > len(quiz.expected), seed
            assert responses.problems == [prompts["attempt_order"].problem], seed
        else:
            first_names = [name.split()[0] for name in responses.names]
            assert len(first_names) == len(quiz.expected), seed
            assert dict(zip(first_names, responses.scores.tolist(), strict=True)) == quiz.expected, seed
