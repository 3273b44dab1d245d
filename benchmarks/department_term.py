"""A head of department and three teachers run a whole term in Chromium, on a loopback server.

The input is the output of ../shared/tools/simulate_term.py with --students 168. Each teacher uploads the rows
of two sections. The script asserts the outcomes, and prints the clicks of each week.
"""

import argparse
import csv
import io
import json
import re
import shutil
import statistics
import tempfile
from collections import Counter
from pathlib import Path
from urllib.request import urlopen

from playwright.sync_api import expect, sync_playwright

from skillsight.formatting import format_count
from skillsight_server.app import create_app
from skillsight_server.models import User
from skillsight_server.services import credentials
from skillsight_server.settings import Settings
from skillsight_worker.embedded import EmbeddedWorker
from tests.support.server_fixtures import create_migrated_database
from tests.support.servers import serve_app

DEPARTMENT_HEAD_NAME = "Head"
TEACHER_NAMES = ("Adler", "Brandt", "Costa")
SECTIONS_PER_TEACHER = 2
DIAGNOSED_WEEKS = (1, 3, 10)
MIN_CLASSIFICATION_ACCURACY = 0.9
MIN_CLASSIFIED_PROPORTION = 0.6
# The header of the student id, and the grade of each mastery status.
GRADEBOOK_FORMATS = {
    "Canvas": ("SIS User ID", {"mastered": "2", "unsure": "1", "not yet": "0", "not assessed": ""}),
    "Moodle": ("ID number", {"mastered": "100", "unsure": "50", "not yet": "0", "not assessed": "-"}),
}
TIMEOUT_MS = 300_000
DESKTOP_VIEWPORT = {"width": 1280, "height": 900}
PHONE_VIEWPORT = {"width": 390, "height": 844}
COUNT_CLICKS_SCRIPT = """addEventListener("click", ({ isTrusted, target }) => {
  if (isTrusted) console.debug(target.closest("#grid") ? "tick" : "click")
}, true)"""


def read_rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


class SimulatedTerm:
    def __init__(self, directory):
        self.roster_path = directory / "roster.csv"
        self.sections = {row["student"]: row["section"] for row in read_rows(self.roster_path)}
        self.teachers = {
            section: TEACHER_NAMES[index // SECTIONS_PER_TEACHER]
            for index, section in enumerate(dict.fromkeys(self.sections.values()))
        }
        self.q_rows = {row.pop("item"): row for row in read_rows(directory / "q.csv")}
        self.skills = list(next(iter(self.q_rows.values())))
        self.quizzes = [read_rows(path) for path in sorted((directory / "quizzes").iterdir())]
        # Rows are ordered by week, so each student's final row overwrites the earlier rows.
        self.final_profiles = {row["student"]: row for row in read_rows(directory / "true_profiles.csv")}

    def build_export(self, week, teacher):
        rows = [row for row in self.quizzes[week - 1] if self.get_teacher(row["student"]) == teacher]
        writer = csv.DictWriter(buffer := io.StringIO(), list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        return {"name": f"{teacher} {week}.csv", "mimeType": "text/csv", "buffer": buffer.getvalue().encode()}

    def get_teacher(self, student):
        return self.teachers[self.sections[student]]


class BrowserUser:
    """A signed-in browser context. `action_counts` has the user's clicks, Q-matrix edits and file drops."""

    def __init__(self, browser, database, base_url, name):
        self.name, self.email = name, f"{name.lower()}@example.edu"
        with database.open_session() as db:
            token = credentials.issue_credential(db, User(name=name, email=self.email), "session", days=1)
            db.commit()
        context = browser.new_context(base_url=base_url, viewport=DESKTOP_VIEWPORT)
        context.set_default_timeout(TIMEOUT_MS)
        context.add_cookies([{"name": "skillsight", "value": token, "url": base_url}])
        context.add_init_script(COUNT_CLICKS_SCRIPT)
        self.action_counts = Counter()
        self.page = context.new_page()
        self.page.on("console", lambda message: self.action_counts.update([message.text]))

    def click_link(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def click_button(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def drop_file(self, label, file):
        self.action_counts["drop"] += 1
        self.page.get_by_label(label).set_input_files(file)

    def open_course(self):
        self.page.goto("/")
        self.click_link("Year 7")

    def download_rows(self, locator):
        with self.page.expect_download() as download:
            locator.click()
        return read_rows(download.value.path())


def create_course(department_head, teachers, term):
    page = department_head.page
    page.goto("/")
    department_head.drop_file("File of responses", term.build_export(1, TEACHER_NAMES[0]))
    page.get_by_label("Name", exact=True).fill("Year 7")
    department_head.click_button("Read the responses")
    department_head.click_button("Looks right")
    for skill in term.skills:
        page.get_by_label("Name a skill").fill(skill)
        page.keyboard.press("Enter")
    enter_q_entries(department_head, term, 1)
    department_head.click_link("Roster")
    department_head.drop_file("Roster file", term.roster_path)
    department_head.click_button("Read the roster")
    page.get_by_text("The roster is read").wait_for()
    for section, teacher in term.teachers.items():
        page.get_by_role("textbox", name=section).fill(teacher)
    department_head.click_button("Save the teachers")
    department_head.click_link("Sharing")
    for teacher in teachers:
        page.get_by_label("A colleague's email address").fill(teacher.email)
        page.get_by_label("They can").select_option("editor")
        department_head.click_button("Share")
        page.get_by_text(teacher.email).wait_for()


def enter_q_entries(user, term, week):
    items = list(term.quizzes[week - 1][0])[1:]
    for item in items:
        for skill in (skill for skill in term.skills if term.q_rows[item][skill] == "1"):
            user.page.get_by_label(re.compile(f"^{item} .*needs {skill}$")).check()
    expect(user.page.locator("#tagged")).to_contain_text(str(len(items)))
    expect(user.page.locator("#saved")).to_contain_text("Saved")


def add_quiz(teacher, term, week):
    teacher.open_course()
    teacher.click_link("Add a quiz")
    teacher.drop_file("File of responses", term.build_export(week, teacher.name))
    enter_q_entries(teacher, term, week)


def add_classes(teacher, term, week):
    teacher.open_course()
    teacher.click_link("Add a quiz")
    teacher.click_link("add a file to")
    teacher.drop_file("File of responses", term.build_export(week, teacher.name))
    teacher.page.wait_for_url(re.compile(r"/skills\?"))


def diagnose_course(teacher):
    teacher.click_button("Diagnose the class")
    teacher.page.wait_for_url(re.compile(r"/fits/\w+$"))
    teacher.click_button("Publish")
    teacher.page.wait_for_url("**/term-links")


def run_week(teachers, term, week):
    for teacher in teachers:
        teacher.action_counts.clear()
    if week > 1:
        add_quiz(teachers[0], term, week)
    for teacher in teachers[1:]:
        add_classes(teacher, term, week)
    if week in DIAGNOSED_WEEKS:
        diagnose_course(teachers[-1])
    cells = [
        ", ".join(format_count(counts[kind], kind) for kind in ("click", "drop", "tick") if counts[kind])
        for counts in (teacher.action_counts for teacher in teachers)
    ]
    print(f"| {week} | {' | '.join(cells)} |", flush=True)


def check_mastery_statuses(department_head, term):
    department_head.open_course()
    department_head.click_link("Downloads")
    rows = department_head.download_rows(department_head.page.get_by_role("link", name="So far as CSV"))
    assert sorted((row["student"], row["class_name"]) for row in rows) == sorted(term.sections.items())
    mastery_statuses = {
        row["student"]: {skill: row[f"{skill} call"] for skill in term.skills} for row in rows
    }
    is_correct = [
        (status == "mastered") == (term.final_profiles[student][skill] == "1")
        for student, student_statuses in mastery_statuses.items()
        for skill, status in student_statuses.items()
        if status in ("mastered", "not yet")
    ]
    accuracy, classified_proportion = (
        statistics.mean(is_correct),
        len(is_correct) / len(rows) / len(term.skills),
    )
    print(
        f"\n{classified_proportion:.1%} of calls are mastered or not yet, "
        f"and {accuracy:.1%} of those are right."
    )
    assert accuracy >= MIN_CLASSIFICATION_ACCURACY
    assert classified_proportion >= MIN_CLASSIFIED_PROPORTION
    return mastery_statuses


def create_links(department_head):
    """Return the URL of each student's term link."""
    department_head.open_course()
    department_head.action_counts.clear()
    department_head.click_link("Links")
    rows = department_head.download_rows(department_head.page.get_by_role("button", name="Make the links"))
    print(f"{len(rows)} links took {department_head.action_counts['click']} clicks.")
    return [(row["name"], row["link"]) for row in rows]


def check_links(links, mastery_statuses):
    assert sorted(student for student, _ in links) == sorted(mastery_statuses)
    for student, url in links:
        with urlopen(url.replace("/report/", "/api/report/")) as response:
            report = json.load(response)
        assert report["name"] == student
        assert {skill["skill"]: skill["call"] for skill in report["skills"]} == mastery_statuses[student]


def check_gradebooks(teacher, term, mastery_statuses):
    teacher.open_course()
    teacher.click_link("Downloads")
    teacher.click_link("Gradebook files")
    teacher.page.get_by_role("combobox").select_option(teacher.name)
    teacher.click_button("Show")
    teacher.page.wait_for_url(re.compile(teacher.name))
    for lms, (id_header, points) in GRADEBOOK_FORMATS.items():
        rows = teacher.download_rows(teacher.page.get_by_role("link", name=f"Download for {lms}"))
        grades = [(row[id_header], list(row.values())[-len(term.skills) :]) for row in rows if row[id_header]]
        assert sorted(grades) == [
            (student, [points[status] for status in mastery_statuses[student].values()])
            for student in sorted(mastery_statuses)
            if term.get_teacher(student) == teacher.name
        ]


def save_screenshots(user, output_directory):
    user.open_course()
    for name in ("Tomorrow", "Students", "Classes", "Growth", "Questions", "Quizzes", "Skills", "Links"):
        user.click_link(re.compile(f"^{name}$"))
        user.page.wait_for_load_state()
        for device, viewport in {"phone": PHONE_VIEWPORT, "desktop": DESKTOP_VIEWPORT}.items():
            user.page.set_viewport_size(viewport)
            user.page.screenshot(path=output_directory / f"{name}-{device}.png")


def run_term(browser, database, base_url, term, screenshot_directory):
    department_head, *teachers = (
        BrowserUser(browser, database, base_url, name) for name in (DEPARTMENT_HEAD_NAME, *TEACHER_NAMES)
    )
    create_course(department_head, teachers, term)
    print(f"| Week | {' | '.join(TEACHER_NAMES)} |\n|--:|---|---|---|")
    for week in range(1, len(term.quizzes) + 1):
        run_week(teachers, term, week)
        if week == 1:
            links = create_links(department_head)
    if screenshot_directory:
        save_screenshots(department_head, screenshot_directory)
    mastery_statuses = check_mastery_statuses(department_head, term)
    check_links(links, mastery_statuses)
    for teacher in teachers:
        check_gradebooks(teacher, term, mastery_statuses)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("term_directory", type=Path)
    parser.add_argument("--screenshot-directory", type=Path)
    parser.add_argument("--data-directory", type=Path, help="Keep the server's database in this directory.")
    arguments = parser.parse_args()
    expect.set_options(timeout=TIMEOUT_MS)
    with tempfile.TemporaryDirectory() as temporary_directory, sync_playwright() as playwright:
        data_directory = arguments.data_directory or Path(temporary_directory)
        database = create_migrated_database(Settings(data_dir=data_directory, database_url=None))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with EmbeddedWorker(database) as worker, serve_app(create_app(database, worker.notify_queue)) as url:
            term = SimulatedTerm(arguments.term_directory)
            run_term(browser, database, url, term, arguments.screenshot_directory)


if __name__ == "__main__":
    main()
