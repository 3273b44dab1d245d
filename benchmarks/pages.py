"""Each page of a fit with 500 students and with 100,000, and the time to store, download and report.

Times are the CPU time of the whole request, on SQLite. `--full` adds a test over three occasions.
`--term` measures only a term of 40 quizzes, with one class and with 2,000 students.
"""

import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient

import skillsight
from skillsight.exports import student_reports
from skillsight.progress import ignore_progress
from skillsight.reading import example
from skillsight.results.scoring_result import ScoringResult
from skillsight.teaching import report_content
from skillsight.teaching.report_types import ReportContext
from skillsight_server.app import create_app
from skillsight_server.database import Database
from skillsight_server.models import Assessment, Base, Fit, User
from skillsight_server.queue import claims
from skillsight_server.services import credentials, results
from skillsight_server.settings import Settings
from skillsight_worker import execution
from tests.support.simulated_data import SimulationDesign, simulate_dataset
from tests.support.term_data import build_term_dataset, simulate_term

STUDENT_COUNTS = (500, 100_000)
PAGE_PATHS = (
    "",
    "?class=Class 3",
    "?mastered=0.9&not_yet=0.1",
    "/students",
    "/students?page=10",
    "/students?sort=name",
    "/students?sort=-3",
    "/students?sort=mastered&mastered=0.7",
    "/students?search=a",
    "/students?search=zoe 17",
    "/students?class=Class 3&sort=2",
    "/students?need=2",
    "/student?id=S477",
    "/questions",
    "/reports",
    "/downloads",
    "/model",
    "/items",
    "/profiles",
)
GROWTH_PAGE_PATHS = (
    "",
    "/growth",
    "/growth?class=Class 3",
    "/growth?mastered=0.9&search=a",
    "/student?id=S477",
)
TERM_STUDENT_COUNTS = (28, 2000)
TERM_PAGE_PATHS = (
    "",
    "?class=Class 0",
    "?occasion=Week 20",
    "/students",
    "/students?class=Class 0",
    "/students?sort=name",
    "/students?sort=-3",
    "/students?occasion=Week 20&sort=3",
    "/student?id=S17",
    "/classes",
    "/classes?by=teacher",
    "/growth",
    "/questions",
    "/reports",
    "/downloads",
)
DOWNLOAD_PATHS = ("/tables/students.csv", "/tables/students.xlsx")


def simulate_school(student_count, item_count=40, skill_count=8, occasion_count=1):
    """Simulate a dataset with student names and a roster of 20 classes."""
    data = simulate_dataset(SimulationDesign(), student_count * occasion_count, 1, item_count, skill_count)[0]
    first_names = [name.split()[0] for name in example().dataset().names]
    return replace(
        data,
        students=data.students[:student_count] * occasion_count,
        names=[f"{first_names[n % len(first_names)]} Student {n}" for n in range(student_count)]
        * occasion_count,
        roster={"class": [f"Class {n % 20}" for n in range(student_count)] * occasion_count},
        occasions=tuple(f"Quiz {n + 1}" for n in range(occasion_count)) if occasion_count > 1 else (),
        occasion=np.repeat(range(occasion_count), student_count) if occasion_count > 1 else None,
    )


def build_longitudinal_result(student_count):
    """Repeat the diagnoses of a small fit, because page latency does not depend on the diagnosis values."""
    small_result = skillsight.fit(simulate_school(500, 20, 4, occasion_count=3), iterations=40, chains=1)
    large_result = ScoringResult(
        simulate_school(student_count, 20, 4, occasion_count=3), small_result.calibration
    )
    large_result.diagnosis = small_result.diagnosis.take(
        np.arange(len(large_result.data)) % len(small_result.data)
    )
    return large_result


def replicate_section(result, student_count):
    """`result`, of one section, with its students repeated in further sections up to `student_count`."""
    data = result.data
    section_size = len(data.latest_rows)
    section_count = -(-student_count // section_size)
    section_indices = np.repeat(np.arange(section_count), len(data))
    rows = np.tile(np.arange(len(data)), section_count)
    student_indices = section_size * section_indices + data.student_index[rows]
    section_indices, rows, student_indices = (
        array[student_indices < student_count] for array in (section_indices, rows, student_indices)
    )
    first_names = [name.split()[0] for name in example().dataset().names]
    large_data = replace(
        data.take(rows),
        students=[f"S{student}" for student in student_indices],
        names=[f"{first_names[student % len(first_names)]} Student {student}" for student in student_indices],
        roster={
            "class": [f"Class {section}" for section in section_indices],
            "teacher": [f"Teacher {section // 3}" for section in section_indices],
        },
    )
    large_result = ScoringResult(large_data, result.calibration)
    large_result.diagnosis = result.diagnosis.take(rows)
    large_result.current = result.current.take(np.arange(student_count) % section_size)
    large_result.joint_draws = None
    return large_result


def build_term_results(skill_count):
    data = build_term_dataset(simulate_term(1, week_count=40, skill_count=skill_count))
    result = skillsight.fit(data, iterations=40, chains=1)
    return [replicate_section(result, student_count) for student_count in TERM_STUDENT_COUNTS]


def measure_seconds(function, *arguments):
    start_time = time.process_time()
    function(*arguments)
    return time.process_time() - start_time


class BenchmarkServer:
    def __init__(self, data_directory):
        self.database = Database(Settings(data_dir=Path(data_directory), database_url=None))
        Base.metadata.create_all(self.database.engine)
        self.client = TestClient(
            create_app(self.database, self.run_delegated_call), base_url="http://127.0.0.1"
        )
        with self.database.open_session() as db:
            self.assessment = Assessment(owner=User(name="Teacher"), name="Benchmark")
            self.client.cookies["skillsight"] = credentials.issue_credential(
                db, self.assessment.owner, "session", days=1
            )
            db.add(self.assessment)
            db.commit()

    def run_delegated_call(self, queue_name):
        """Run the delegated job inline, so that a request's CPU time includes the job's."""
        with self.database.open_session() as db:
            if (job := claims.find_next_job(db, queue_name)) and job.kind == "call":
                execution.execute_job(self.database, claims.claim_next_job(db, queue_name), ignore_progress)

    def store_result(self, result):
        """Store `result` and return the fit's URL path and the CPU seconds elapsed."""
        result.summary()
        with self.database.open_session() as db:
            db.add(fit := Fit(assessment_id=self.assessment.id, options={}))
            return f"/fits/{fit.id}", measure_seconds(
                results.store_result, db, fit, result
            ) + measure_seconds(db.commit)

    def get(self, path):
        self.client.get(path).raise_for_status()

    def compare(self, fit_results, pages, downloads=(), student_counts=STUDENT_COUNTS):
        fit_paths, storage_seconds = zip(*map(self.store_result, fit_results), strict=True)
        print(
            f"\n| Milliseconds | {student_counts[0]:,} students | "
            f"{student_counts[1]:,} | Ratio |\n|---|--:|--:|--:|"
        )
        for page in pages:
            run_seconds = [[measure_seconds(self.get, fit + page) for fit in fit_paths] for _ in range(15)]
            print_row(f"`/fits/ID{page}`", *map(statistics.median, zip(*run_seconds, strict=True)))
        print_row("Storing the result", *storage_seconds)
        for file in downloads:
            print_row(f"`{file}`", *(measure_seconds(self.get, f"/api{fit}{file}") for fit in fit_paths))


def print_row(name, small_seconds, large_seconds):
    print(
        f"| {name} | {1000 * small_seconds:,.1f} | {1000 * large_seconds:,.1f} "
        f"| {large_seconds / small_seconds:.2f} |",
        flush=True,
    )


def measure_reports():
    data = replace(
        simulate_school(1000, 20, 4), labels={f"I{n + 1}": f"Work out {n}/21 + 2/7" for n in range(20)}
    )
    result = skillsight.fit(data, model="dina", engine="em", starts=1)
    print("\n| 1,000 reports | Seconds |\n|---|--:|")
    for name, render in {
        "One PDF": student_reports.render_combined_pdf,
        "A zip with one each": student_reports.render_report_archive,
    }.items():
        seconds = measure_seconds(
            lambda render_reports: render_reports(
                report_content.build_reports(data, result.diagnosis, ReportContext("Quiz"))
            ),
            render,
        )
        print(f"| {name} | {seconds:.1f} |", flush=True)


def main():
    with tempfile.TemporaryDirectory() as data_directory:
        server = BenchmarkServer(data_directory)
        with server.client:
            if "--term" in sys.argv:
                for skill_count in (12, 50):
                    print(f"\n{skill_count} skills")
                    server.compare(build_term_results(skill_count), TERM_PAGE_PATHS, (), TERM_STUDENT_COUNTS)
                return
            fit_results = (
                skillsight.fit(simulate_school(student_count), model="dina", engine="em", starts=1)
                for student_count in STUDENT_COUNTS
            )
            server.compare(fit_results, PAGE_PATHS, DOWNLOAD_PATHS)
            if "--full" in sys.argv:
                server.compare(map(build_longitudinal_result, STUDENT_COUNTS), GROWTH_PAGE_PATHS)
    measure_reports()


if __name__ == "__main__":
    main()
