import pytest

from skillsight.errors import InputError
from skillsight.reading import File
from skillsight.reading.skill_file import read_skill_list


def read_text(text):
    return read_skill_list(File("skills.csv", text.encode()))


def test_a_spreadsheet_is_read_in_its_order():
    skills = read_text(
        "Standards\n\nUnit;Standard;Description;Next steps\n"
        "1;Ratios;Compares a, b;https://example.edu/1\n2;Area;;\n2;Uses the order of operations;-;\n"
    )
    assert skills.rows == [
        ("Ratios", "Compares a, b", "https://example.edu/1"),
        ("Area", "", ""),
        ("Uses the order of operations", "", ""),
    ]
    assert skills.notices == ['Columns left out: "Unit".']


def test_a_canvas_export_gives_its_active_outcomes_as_text():
    ratings = "4,Exceeds,3,Meets,2,Near,1,Below,0,None"  # Canvas writes one header for all these cells.
    skills = read_text(
        "vendor_guid,object_type,title,description,friendly_description,display_name,workflow_state,ratings\n"
        "g,group,Number,All of number,,,active\n"
        f"a,outcome,6.NS.1,<p>Divides</p><p>fractions &amp; decimals</p>,,,active,{ratings}\n"
        f"b,outcome,6.NS.2,Formal text,I can divide.,,,{ratings}\n"
        f"c,outcome,6.NS.3,Removed,,,deleted,{ratings}\n"
        f"d,outcome,6.NS.4,Knows a < b and c > d,,,active,{ratings}\n"
        f"e,outcome,6.NS.5,,,Negative numbers,active,{ratings}\n"
    )
    assert [row[:2] for row in skills.rows] == [
        ("6.NS.1", "Divides fractions & decimals"),
        ("6.NS.2", "I can divide."),
        ("6.NS.4", "Knows a < b and c > d"),
        ("6.NS.5", "Negative numbers"),
    ]


def test_a_long_description_is_truncated_with_a_notice():
    skills = read_text("Skill,Description\nArea," + "x" * 1001)
    assert len(skills.rows[0].description) == 1000
    assert skills.notices == ["Text was cut to 1,000 characters for Area."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ratios\nArea\n", "no heading such as Skill"),
        ("Skill,Description\n,Divides\n", "row 2: give the skill a name"),
        ("Skill,Description\nArea,One\narea,Two\n", "row 3: an earlier skill is also called"),
        ("vendor_guid,object_type,title\na,outcomes,Area\n", 'row 2, column "object_type": it must be'),
        ("Skill\n" + "".join(f"S{index}\n" for index in range(101)), "101 skills"),
    ],
    ids=["no header", "no name", "duplicate", "object type", "limit"],
)
def test_an_invalid_list_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)
