"""Every shared reader case and export gives its expected result by the command, the API and the browser."""

import csv
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from skillsight import InputError
from skillsight.reading import read
from skillsight_cli import app as command
from tests.support.reader_cases import list_cases

CASES = list_cases()
OPTION_SYNTAX = re.compile(
    r"\([a-z_]+=|\((columns|rows|key|missing|maximums|order)\)|Option [a-z_]+:| --[a-z]"
)
parametrize_cases = pytest.mark.parametrize("case", CASES, ids=[case.path.name for case in CASES])


@parametrize_cases
def test_command_prints_the_expected_result(case):
    flags = [
        argument
        for name, value in case.options.items()
        for argument in (f"--{name.replace('_', '-')}", str(value))
    ]
    result = CliRunner().invoke(command, ["read", str(case.path), *flags])
    if case.refusal_pattern:
        assert isinstance(result.exception, InputError)
        assert re.search(case.refusal_pattern, str(result.exception))
        return
    assert result.exception is None
    _, *rows = csv.reader(result.stdout.splitlines())
    # A student's label may be an id instead of a name.
    responses = read(case.path, **case.options)
    labels = zip(responses.students, responses.names or responses.students, strict=True)
    students = [(set(student_labels), row) for student_labels, row in zip(labels, rows, strict=True)]
    assert all(row[0] in student_labels for student_labels, row in students)
    case.assert_result([(student_labels, row[1:]) for student_labels, row in students])


@pytest.mark.sqlite_only
@parametrize_cases
def test_upload_gives_the_expected_preview(client, post_files, case):
    read_options = dict(case.options)
    job = post_files("/api/assessments", file=case.path, q=read_options.pop("q", None))
    if job["state"] == "failed":
        assert case.refusal_pattern and re.search(case.refusal_pattern, job["error"]), job["error"]
        return
    assessment_path = f"/api/assessments/{job['outcome']['assessment_id']}"
    if isinstance(read_options.get("key"), Path):
        post_files(f"{assessment_path}/key", key=read_options.pop("key"))
    preview = client.patch(f"{assessment_path}/responses", json=read_options).raise_for_status().json()
    problems = [
        prompt["problem"]
        for prompt in preview["decisions"]
        if prompt["problem"] and prompt["key"] != "versions"
    ]
    if case.refusal_pattern:
        assert re.search(case.refusal_pattern, problems[0])
        return
    assert problems == []
    case.assert_result(
        [
            ({row["student"], row["name"]}, ["" if score is None else str(score) for score in row["scores"]])
            for row in preview["first_students"]
        ]
    )


@pytest.mark.sqlite_only
def test_browser_shows_the_expected_result_of_every_case(page):
    for case in CASES:
        upload_in_browser(page, case)
        assert not OPTION_SYNTAX.search(page.inner_text("main")), case.path.name
        if case.refusal_pattern:
            assert re.search(case.refusal_pattern, page.inner_text(".notice.warning")), case.path.name
            continue
        answer_prompts(page, case.options)
        rows = page.locator(".marks tbody tr").evaluate_all(
            "rows => rows.map((row) => [...row.cells].map((td) => [td.matches('.mark'), td.textContent]))"
        )
        scores = {"✓": "1", "✗": "0", "–": ""}
        case.assert_result(
            [
                (
                    {text for is_score, text in row if not is_score},
                    [scores[text] for is_score, text in row if is_score],
                )
                for row in rows
            ]
        )


def upload_in_browser(page, case):
    page.goto("/assessments/new")
    page.get_by_label("File of responses").set_input_files(case.path)
    if "q" in case.options:
        page.locator("input[name=q]").set_input_files(case.options["q"])
    page.get_by_role("button", name="Read the responses").click()
    page.wait_for_url(re.compile("/responses$|/mappings/"))


def answer_prompts(page, options):
    """An option for which the preview has no control must already be in effect."""
    if isinstance(key := options.get("key"), Path):
        page.get_by_label("Answer key").set_input_files(key)
        with page.expect_navigation():
            page.get_by_role("button", name="Use this key").click()
    elif key:
        page.get_by_label("What are the right answers?").fill(key)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    if (
        "marks" in options
        and (radio := page.locator(f"[type=radio][name=marks][value={options['marks']}]")).count()
    ):
        radio.check()
        with page.expect_navigation():
            page.get_by_role("button", name="Apply", exact=True).click()
