"""Runs the documentation's code examples and commands, and checks that its relative links resolve."""

import re
import shlex
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from typer.testing import CliRunner

from skillsight.exports import technical_report
from skillsight.reading import example
from skillsight_cli import app
from tests.support import shared_data

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def extract_examples(page):
    """Yields the Python blocks and `skillsight` commands in `page`. tests/server covers server commands."""
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.S | re.M):
        if language == "python":
            yield block
        elif page.name != "server.md":
            lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
            yield from (
                arguments[1:]
                for arguments in lines
                if arguments[:1] == ["skillsight"] and "serve" not in arguments
            )


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if any(extract_examples(page))])
def test_documentation_examples_run_without_error(name, tmp_path, monkeypatch):
    for directory in [*shared_data.get_path("data").iterdir(), shared_data.get_path("exports")]:
        (tmp_path / directory.name).symlink_to(directory)
    zipfile.ZipFile(BytesIO(technical_report.build_input_archive(example().dataset()))).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for code_example in extract_examples(PAGES[name]):
        if isinstance(code_example, str):
            exec(code_example, namespace)
            continue
        arguments, target_path = (
            (code_example[:-2], code_example[-1])
            if code_example[-2:-1] == [">"]
            else (code_example, "printed")
        )
        cli_result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert cli_result.exit_code == 0, (code_example, cli_result.output)
        Path(target_path).write_bytes(cli_result.stdout_bytes)


@pytest.mark.parametrize("name", PAGES)
def test_relative_links_resolve_to_existing_files_and_anchors(name):
    page = PAGES[name]
    for path, anchor in re.findall(r"\]\((?!https?:|/)([^)#]*)#?([^)]*)\)", page.read_text()):
        target_path = page.parent / path if path else page
        assert target_path.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target_path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles]
