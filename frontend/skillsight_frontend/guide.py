"""Renders teachers.md, which is also a page of the manual, as HTML."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from markupsafe import Markup


class GuideSection(NamedTuple):
    anchor: str
    title: str
    body: Markup


@cache
def load_guide_sections() -> list[GuideSection]:
    """Split teachers.md at its second-level headings and render each section."""
    text = Path(__file__).with_name("teachers.md").read_text(encoding="utf-8")
    markdown = MarkdownIt().enable("table")
    sections = (section.partition("\n") for section in text.split("\n## ")[1:])
    return [
        GuideSection(re.sub(r"\W+", "-", title.lower()).strip("-"), title, Markup(markdown.render(body)))
        for title, _, body in sections
    ]
