"""CPU time and peak memory of loading files: python -m benchmarks.reading [--full]"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skillsight.data import QMatrix
from skillsight.exports.spreadsheets import to_csv, to_xlsx
from skillsight.reading import review_q_matrix

ITEMS = [f"Q{number}" for number in range(1, 41)]
# Each file is loaded in a new process, so that import time and peak memory are those of a cold start.
TIMING_SCRIPT = """
import json, sys, time
import skillsight
def measure_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start
first = measure_seconds(lambda: skillsight.load(*sys.argv[1:]))
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
again = measure_seconds(lambda: skillsight.load(*sys.argv[1:]))
from skillsight.reading import parse_upload, read_q_matrix
from skillsight.serialization.upload import deserialize_upload, serialize_upload
stored, q = serialize_upload(parse_upload(sys.argv[1])), read_q_matrix(sys.argv[2])[0]
preview = measure_seconds(lambda: deserialize_upload(stored).read_responses(q=q).dataset())
print(json.dumps([first, again, preview, peak / 1024]))
"""


def simulate_scores(student_count: int) -> np.ndarray:
    return np.random.default_rng(1).integers(0, 2, (student_count, len(ITEMS)), np.uint8)


def generate_wide_lines(student_count: int) -> Iterator[str]:
    cells = np.full((student_count, 2 * len(ITEMS)), ord(","), np.uint8)
    cells[:, 1::2] = simulate_scores(student_count) + ord("0")
    yield ",".join(["student", *ITEMS])
    for student, row in enumerate(cells):
        yield f"S{student:07}{row.tobytes().decode()}"


def generate_untidy_lines(student_count: int) -> Iterator[str]:
    yield from ("Spring test", "")
    for line in generate_wide_lines(student_count):
        yield line.replace(",", ";").replace("S0", "Zoë Núñez ")
    yield "Average" + ";0,5" * len(ITEMS)


def generate_long_lines(student_count: int) -> Iterator[str]:
    yield "student,item,score"
    for student, row in enumerate(simulate_scores(student_count).tolist()):
        yield from (f"S{student:07},{item},{score}" for item, score in zip(ITEMS, row, strict=True))


def generate_canvas_lines(student_count: int) -> Iterator[str]:
    yield "name,id,attempt," + ",".join(f"{5100 + n}: Question {n},1.0" for n in range(len(ITEMS)))
    for student, row in enumerate(simulate_scores(student_count).tolist()):
        yield f"Student {student},{student},1," + ",".join(("B,0.0", "A,1.0")[score] for score in row)


def write_files(directory: Path, is_full: bool) -> Iterator[tuple[str, int, Path]]:
    cases = [
        (generate_wide_lines, 30),
        (generate_wide_lines, 100_000),
        (generate_untidy_lines, 100_000),
        (generate_long_lines, 100_000),
        (generate_canvas_lines, 10_000),
    ]
    for generate_lines, student_count in (
        cases
        + [(generate_wide_lines, 1_000_000), (generate_long_lines, 500_000), (generate_canvas_lines, 100_000)]
        * is_full
    ):
        with (path := directory / "responses.csv").open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in generate_lines(student_count))
        yield f"{generate_lines.__name__.split('_')[1]} CSV", student_count, path
    for student_count in [10_000] + [100_000] * is_full:
        table = {
            "student": [f"S{n}" for n in range(student_count)],
            **dict(zip(ITEMS, simulate_scores(student_count).T, strict=True)),
        }
        (path := directory / "responses.xlsx").write_bytes(to_xlsx({"scores": table}))
        yield "wide xlsx", student_count, path


def main() -> None:
    print("CPU seconds for 40 questions.\n")
    print("| File | Students | MB | First load, with imports | Load | Stored upload to dataset | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary_directory:
        (q := Path(temporary_directory, "q.csv")).write_bytes(
            to_csv({"item": ITEMS, "a": [1, 0] * 20, "b": [0, 1] * 20})
        )
        for title, student_count, path in write_files(Path(temporary_directory), "--full" in sys.argv):
            *seconds, peak_mb = json.loads(
                subprocess.check_output([sys.executable, "-c", TIMING_SCRIPT, path, q])
            )
            timing_cells = " | ".join(f"{value:.3f}" for value in seconds)
            print(
                f"| {title} | {student_count:,} | {path.stat().st_size / 1e6:.1f} | "
                f"{timing_cells} | {peak_mb:,.0f} |",
                flush=True,
            )

    print("\n| Advice on a Q-matrix | Milliseconds |\n|---|--:|")
    for item_count, skill_count in ((20, 4), (60, 12), (500, 50)):
        entries = np.random.default_rng(1).random((item_count, skill_count)) < 2 / skill_count
        matrix = QMatrix.from_array(
            entries, list(map(str, range(item_count))), list(map(str, range(skill_count)))
        )
        start_time = time.process_time()
        review_q_matrix(matrix)
        print(
            f"| {item_count} questions, {skill_count} skills | "
            f"{1000 * (time.process_time() - start_time):.1f} |"
        )


if __name__ == "__main__":
    main()
