import pytest

from skillsight.reading.person_names import compare_names


@pytest.mark.parametrize(
    ("first_name", "second_name", "expected"),
    [
        ("Ana  LEE", "ana lee", "same name"),
        ("Søren Møller", "Soren Moller", "accents"),
        ("Łukasz Wałęsa", "Lukasz Walesa", "accents"),
        ("Jörg Müller", "Joerg Mueller", "accents"),
        ("Mary-Jane O’Brien", "Maryjane OBrien", "accents"),
        ("García, José", "Jose Garcia", "word order"),
        ("Bob Smith", "Smith, Robert", "short form"),
        ("Alex Kim", "Alexandra Kim", "short form"),
        ("Ana L.", "Ana Lee", "short form"),
        ("Ana Maria Lee", "Ana Lee", "short form"),
        ("Jonh Peterson", "John Petersen", None),
        ("Ana Petersen", "Ana Peterson", "spelling"),
        ("Ana Lee", "Bo Lee", None),
        ("Student 1", "Student 12", None),
        ("", "", None),
    ],
)
def test_names_are_related_symmetrically(first_name, second_name, expected):
    assert compare_names(first_name, second_name) == compare_names(second_name, first_name) == expected
