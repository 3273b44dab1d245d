"""Time of each step and page from an upload to its dashboard, with 500 students and with 100,000.

Times are CPU time on SQLite, with the jobs run in this process. `--full` adds the default fit.
"""

import statistics
import sys
import tempfile

import skillsight
from benchmarks.pages import STUDENT_COUNTS, BenchmarkServer, measure_seconds, print_row, simulate_school
from skillsight.exports.spreadsheets import to_csv
from skillsight.progress import ignore_progress
from skillsight.reading import build_q_table
from skillsight_server.queue import claims
from skillsight_worker import execution

PAGE_PATHS = ("/responses", "/skills", "/fit", "/fits")
FIT_CASES = {"DINA by EM, one start": {"model": "dina", "engine": "em", "starts": 1, "threads": 1}}


def run_jobs(server):
    with server.database.open_session() as db:
        while claim := claims.claim_next_job(db, "quick") or claims.claim_next_job(db, "long"):
            execution.execute_job(server.database, claim, ignore_progress)


def measure_upload_path(server, data, options):
    """Return the assessment's URL path and the CPU seconds of each step."""
    client, seconds = server.client, {}
    table = {"student": data.students, "name": data.names, **data.roster}
    table |= dict(zip(data.q.items, data.scores.T, strict=True))
    files = {
        "file": ("r.csv", to_csv(table)),
        "q": ("q.csv", to_csv(build_q_table(data.q.items, {}, data.q))),
    }
    seconds["Sending the files"] = measure_seconds(lambda: client.post("/api/assessments", files=files))
    seconds["Reading them"] = measure_seconds(run_jobs, server)
    assessment_path = f"/assessments/{client.get('/api/assessments').json()[0]['id']}"
    seconds["Pressing Fit"] = measure_seconds(
        lambda: client.post(f"/api{assessment_path}/fits", json=options)
    )
    seconds["Fitting and storing"] = measure_seconds(run_jobs, server)
    seconds["The dashboard"] = measure_seconds(
        server.get, f"/fits/{client.get(f'/api{assessment_path}/fits').json()[0]['id']}"
    )
    seconds["**The whole path**"] = sum(seconds.values())
    seconds["`skillsight.fit` alone"] = measure_seconds(lambda: skillsight.fit(data, **options))
    seconds["The same with its summary"] = measure_seconds(lambda: skillsight.fit(data, **options).summary())
    return assessment_path, seconds


def main():
    datasets = [simulate_school(student_count) for student_count in STUDENT_COUNTS]
    with tempfile.TemporaryDirectory() as data_directory, (server := BenchmarkServer(data_directory)).client:
        for title, options in (
            FIT_CASES | {"The default": {}} if "--full" in sys.argv else FIT_CASES
        ).items():
            measure_upload_path(server, datasets[0], options)  # loads the kernels and templates
            assessment_paths, step_timings = zip(
                *(measure_upload_path(server, data, options) for data in datasets), strict=True
            )
            print(
                f"\n| {title}, ms | {STUDENT_COUNTS[0]:,} students | "
                f"{STUDENT_COUNTS[1]:,} | Ratio |\n|---|--:|--:|--:|"
            )
            for step in step_timings[0]:
                print_row(step, *(seconds[step] for seconds in step_timings))
        for page in PAGE_PATHS:
            run_seconds = [
                [measure_seconds(server.get, assessment_path + page) for assessment_path in assessment_paths]
                for _ in range(15)
            ]
            print_row(f"`/assessments/ID{page}`", *map(statistics.median, zip(*run_seconds, strict=True)))


if __name__ == "__main__":
    main()
