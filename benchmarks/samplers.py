"""The native sampler against JAGS and R's dina and rrum: python -m benchmarks.samplers [--full] [CASE ...]

The metric is the minimum bulk ESS of the item parameters per CPU second on one thread. The native time
is all of `skillsight.fit`, including initialization, warm-up and convergence checks. The peers' times
exclude warm-up, their single chain has no between-chain variance, and the ESS estimator has a lower bound
near 2, which overestimates a short run. So the ratios favor the peers.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import skillsight
from skillsight.estimation.chains.convergence import compute_rhat_and_ess

DATA = Path(__file__).parents[2] / "shared" / "data"
# The iterations of JAGS and of R in a default run; None where R has no such sampler.
CASES = {
    "fraction15 dina": (1200, 3000),
    "fraction15 rrum": (300, 1500),
    "fraction15 llm": (300, None),
    "fraction15 lcdm": (200, None),
    "fraction15 dina higher-order": (800, None),
    "ecpe dina": (200, 1000),
    "ecpe rrum": (100, 500),
}
R_SAMPLER_SCRIPT = """
arguments <- commandArgs(TRUE)
read <- function(name) as.matrix(read.csv(file.path(arguments[1], name))[, -1])
y <- read("responses.csv"); q <- read("q.csv"); length <- as.integer(arguments[3])
sampler <- getExportedValue(arguments[2], arguments[2])
set.seed(1)
seconds <- sum(system.time(fit <- sampler(y, q, length))[1:2])
draws <- if (arguments[2] == "dina") rbind(fit$GamS, fit$SigS) else
  rbind(fit$PISTAR, matrix(fit$RSTAR, ncol = length)[q == 1, ])
write.table(t(draws), arguments[4], row.names = FALSE, col.names = FALSE)
cat(seconds)
"""


def compute_min_ess(draws: np.ndarray) -> float:
    return float(np.nanmin(compute_rhat_and_ess(draws)[1]))


def measure_native(data: skillsight.Dataset, options: dict, iteration_count: int) -> tuple[float, float]:
    skillsight.fit(data, engine="mcmc", iterations=100, **options)
    start_time = time.process_time()
    result = skillsight.fit(data, engine="mcmc", chains=2, iterations=iteration_count, warmup=500, **options)
    return compute_min_ess(result.estimate.draws.coefficients), time.process_time() - start_time


def measure_jags(data: skillsight.Dataset, options: dict, iteration_count: int) -> tuple[float, float]:
    sampling_timestamps = []
    cpu_times_before, start_time = os.times(), time.perf_counter()
    result = skillsight.fit(
        data,
        engine="jags",
        chains=1,
        iterations=iteration_count,
        warmup=iteration_count // 4,
        progress=lambda stage, fraction: (
            sampling_timestamps.append(time.perf_counter()) if stage == "Sampling" else None
        ),
        **options,
    )
    # The JAGS process reports only total CPU time, so `sampling_fraction` is estimated from wall time.
    cpu_times_after, sampling_fraction = (
        os.times(),
        0.75 * (sampling_timestamps[-1] - sampling_timestamps[0]) / (sampling_timestamps[-1] - start_time),
    )
    seconds = (
        cpu_times_after.children_user
        + cpu_times_after.children_system
        - cpu_times_before.children_user
        - cpu_times_before.children_system
    )
    return compute_min_ess(result.estimate.draws.coefficients), sampling_fraction * seconds


def measure_r_package(
    dataset_name: str, package: str, iteration_count: int | None
) -> tuple[float, float] | None:
    install_check_script = f"quit(status = !requireNamespace('{package}', quietly = TRUE))"
    if (
        not iteration_count
        or not shutil.which("Rscript")
        or subprocess.call(["Rscript", "-e", install_check_script])
    ):
        return None
    with tempfile.TemporaryDirectory() as temporary_directory:
        script_path, draws_path = (
            Path(temporary_directory, "sample.R"),
            Path(temporary_directory, "draws.txt"),
        )
        script_path.write_text(R_SAMPLER_SCRIPT)
        command = ["Rscript", script_path, DATA / dataset_name, package, str(iteration_count), draws_path]
        seconds = subprocess.check_output(command, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
        return compute_min_ess(np.loadtxt(draws_path)[None, iteration_count // 4 :]), 0.75 * float(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="add ecpe, and run the others 5 times as long")
    parser.add_argument("cases", nargs="*", help=f"from: {', '.join(CASES)}")
    arguments = parser.parse_args()
    length_factor = 5 if arguments.full else 1
    print("| Case | Native | JAGS | R | Times the better |\n|---|---|---|---|---|")
    for case in arguments.cases or [
        case for case in CASES if arguments.full or case.startswith("fraction15")
    ]:
        (name, model, *structure), (jags_iterations, r_iterations) = case.split(), CASES[case]
        data = skillsight.load(DATA / name / "responses.csv", DATA / name / "q.csv")
        options = {"model": model, "structure": structure[0] if structure else "saturated", "threads": 1}
        runs = [
            measure_native(data, options, 10_000),
            measure_jags(data, options, jags_iterations * length_factor),
            measure_r_package(name, model, r_iterations and r_iterations * length_factor),
        ]
        native_rate, *peer_rates = (ess / seconds for ess, seconds in filter(None, runs))
        cells = (f"{run[0] / run[1]:,.2f} ({run[0]:,.0f} in {run[1]:.1f} s)" if run else "" for run in runs)
        print(f"| {case} | {' | '.join(cells)} | {native_rate / max(peer_rates):,.0f} |", flush=True)


if __name__ == "__main__":
    main()
