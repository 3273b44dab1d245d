"""The built-in example: a simulated class's quiz on fractions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skillsight.data import Dataset, QMatrix
from skillsight.reading.parsing import parse_upload
from skillsight.reading.tables import File


class SkillDescription(NamedTuple):
    description: str
    next_step: str


_SKILLS = {
    "Equivalent fractions": SkillDescription(
        "Writing the same amount with a different denominator.",
        "Fold paper strips into halves, quarters and eighths, and write down the fractions that line up.",
    ),
    "Adding and subtracting": SkillDescription(
        "Adding and subtracting fractions once their denominators match.",
        "Shade both fractions on one bar, then count the parts. The size of the parts does not change.",
    ),
    "Mixed numbers": SkillDescription(
        "Changing between mixed numbers and improper fractions.",
        "Mark thirds on a number line from 0 to 3, and name each mark in both ways.",
    ),
    "Multiplying": SkillDescription(
        "Finding a fraction of a number or of another fraction.",
        "Draw a rectangle, shade one fraction across and the other down, and count where they overlap.",
    ),
}
# Each question's skills, by their initials.
_QUESTIONS = {
    "Fill in the gap: 2/3 = ?/12": "E",
    "Work out 2/7 + 3/7": "A",
    "Write 11/4 as a mixed number": "X",
    "Work out 1/2 × 3/5": "M",
    "Write 15/20 in its simplest form": "E",
    "Work out 8/9 − 4/9": "A",
    "Write 3 2/5 as an improper fraction": "X",
    "What is 3/4 of 28?": "M",
    "Which is equal to 3/5: 6/15, 9/15 or 5/3?": "E",
    "Sam eats 3/8 of a pizza and Jo eats 2/8. How much is eaten?": "A",
    "How many thirds are there in 4 1/3?": "X",
    "Work out 2/3 × 4/7": "M",
    "Work out 1/2 + 3/8": "EA",
    "Work out 5/6 − 1/4": "EA",
    "Work out 4/5 + 3/5, as a mixed number": "AX",
    "Work out 2 1/7 − 5/7": "AX",
    "Work out 3/4 × 2/9, in its simplest form": "EM",
    "Work out 1 1/2 × 3/5": "XM",
    "A jug holds 5/6 of a litre. How much is 3/5 of that, in its simplest form?": "EM",
    "Work out 1 2/3 + 3/4": "EAX",
}
FIRST_NAMES = (
    "Ada", "Ben", "Cleo", "Dev", "Esme", "Finn", "Gita", "Hugo", "Iris", "Jin",
    "Kofi", "Lena", "Milo", "Nia", "Omar", "Pia", "Quinn", "Rosa", "Sami", "Tess",
    "Uma", "Vik", "Wren", "Ximena", "Yusuf", "Zoë", "Arlo", "Bea", "Cai", "Dara",
)  # fmt: skip
LAST_NAMES = ("Example", "Sample", "Demo", "Pretend", "Madeup")
# Most of the class can add, and multiplying is new to it.
_DIFFICULTY = np.array([-0.5, -1.3, -0.1, 0.6])


@dataclass(frozen=True)
class Example:
    title: str
    file: File
    q: QMatrix
    labels: dict[str, str]
    skills: dict[str, SkillDescription]

    def dataset(self) -> Dataset:
        return parse_upload(self.file).read_responses(q=self.q).dataset()


def example() -> Example:
    items = [f"Q{number}" for number in range(1, len(_QUESTIONS) + 1)]
    q_entries = np.array([[initial in skills for initial in "EAXM"] for skills in _QUESTIONS.values()])
    names = [
        f"{first_name} {LAST_NAMES[index % len(LAST_NAMES)]}" for index, first_name in enumerate(FIRST_NAMES)
    ]

    rng = np.random.default_rng(4)
    ability = rng.normal(size=(len(names), 1))
    is_mastered = rng.random((len(names), len(_SKILLS))) < 1 / (1 + np.exp(-1.3 * (ability - _DIFFICULTY)))
    mastered_proportion = is_mastered @ q_entries.T.astype(int) / q_entries.sum(axis=1)
    guess, slip = rng.uniform(0.05, 0.2, (2, len(items)))
    is_correct = rng.random(mastered_proportion.shape) < np.where(
        mastered_proportion == 1, 1 - slip, guess + 0.15 * mastered_proportion
    )

    rows = [["id", "name", "class", *items], ["", "", "", *_QUESTIONS]]
    for row, (name, scores) in enumerate(zip(names, is_correct.astype(int).tolist(), strict=True)):
        rows.append([f"S{row + 1:02}", name, f"7{'AB'[row % 2]}", *map(str, scores)])
    file = File("example.tsv", "\n".join("\t".join(row) for row in rows))
    q = QMatrix.from_array(q_entries, items, list(_SKILLS))
    return Example(
        "Fractions quiz (simulated example)", file, q, dict(zip(items, _QUESTIONS, strict=True)), _SKILLS
    )
