"""Known scores, written in generated plain-table layouts, are read correctly or raise a prompt."""

import random

import pytest

from skillsight import InputError
from tests.support.reading import read_csv_text

ROLES = ("student", "question", "score", "maximum", "attempt", "class")
LANGUAGES = {
    "English": ("student", "item", "score", "max points", "attempt", "class"),
    "English log": ("user_id", "task", "points earned", "out of", "attempt number", "section"),
    "German": ("Schüler", "Aufgabe", "Punkte", "Maximale Punktzahl", "Versuch", "Klasse"),
    "Spanish": ("Alumno", "Pregunta", "Puntos", "Puntuación máxima", "Intento", "Grupo"),
    "Finnish": ("Oppilas", "Tehtävä", "Pisteet", "Enimmäispisteet", "Yritys", "Luokka"),
}
SEED_COUNT = 60


def generate_case(seed, language, is_long):
    """Return the file's text, its role mapping, and the first attempts' scores by student and item."""
    rng, headers = random.Random(seed), dict(zip(ROLES, LANGUAGES[language], strict=True))
    students = [rng.choice(["S{}", "10{}", "Ada {}"]).format(n) for n in range(11, rng.randint(16, 25))]
    template = rng.choice(["Q{}", "T{}", "880{}"])
    items = [template.format(number) for number in range(1, rng.randint(5, 8))]
    optional_roles = [role for role in ("maximum", "attempt", "class") if rng.random() < 0.5]
    maximums = {item: rng.randint(1, 4) if "maximum" in optional_roles else 1 for item in items}
    attempts = [
        {"student": student, "attempt": number, "class": f"7{'AB'[index % 2]}"}
        | {item: rng.randint(0, maximums[item]) for item in items}
        for index, student in enumerate(students)
        for number in range(1, 2 + ("attempt" in optional_roles and rng.random() < 0.4))
    ]
    expected = {
        (row["student"], item): int(row[item] == maximums[item])
        for row in attempts
        if row["attempt"] == 1
        for item in items
    }
    mapping = {}
    if is_long:
        columns = rng.sample(keys := ["student", "question", "score", *optional_roles], len(keys))
        rows = [
            row | {"question": item, "score": row[item], "maximum": maximums[item]}
            for row in attempts
            for item in items
        ]
        rng.shuffle(rows)
    else:
        columns = ["student", *(role for role in optional_roles if role != "maximum"), *items]
        rows = rng.sample(attempts, len(attempts))
        if "maximum" in optional_roles:
            rows.insert(rng.choice([0, len(rows)]), {"student": headers["maximum"]} | maximums)
            mapping["rows"] = {headers["maximum"]: "maximum"}
    mapping["columns"] = {headers.get(key, key): key if key in ROLES else "question" for key in columns}
    lines = [list(mapping["columns"]), *([str(row.get(key, "")) for key in columns] for row in rows)]
    return "\n".join(map(rng.choice(",;\t").join, lines)), mapping, expected


def get_scores(responses):
    return {
        (student, item): score
        for student, row in zip(responses.students, responses.scores.tolist(), strict=True)
        for item, score in zip(responses.items, row, strict=True)
    }


@pytest.mark.parametrize("is_long", [False, True], ids=["wide", "long"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_mapped_table_gives_the_known_scores(language, is_long):
    for seed in range(SEED_COUNT):
        content, mapping, expected = generate_case(seed, language, is_long)
        responses = read_csv_text(content, **mapping)
        assert (get_scores(responses), responses.problems) == (expected, []), seed


@pytest.mark.parametrize("is_long", [False, True], ids=["wide", "long"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_unmapped_table_gives_the_known_scores_or_a_prompt(language, is_long):
    parsed_count = 0
    for seed in range(SEED_COUNT):
        content, _, expected = generate_case(seed, language, is_long)
        try:
            responses = read_csv_text(content)
        except InputError as error:
            assert "(columns)" in str(error), seed
            continue
        if not any(prompt.asks for prompt in responses.decisions):
            assert get_scores(responses) == expected, (seed, content)
            parsed_count += 1
    assert parsed_count == SEED_COUNT or language == "Finnish"
