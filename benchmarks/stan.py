"""The native sampler against Stan: CMDSTAN=DIRECTORY python -m benchmarks.stan [CASE ...]

The metric is the minimum bulk ESS of the item parameters per CPU second on one thread, including the
warm-up. The native time is all of `skillsight.fit`, with two chains of 10,000 iterations. Stan's excludes
the compilation, and its one chain starts at a posterior draw, which removes the search for the global mode.
"""

import argparse
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

import numpy as np
import pandas as pd
import psutil
import scipy

import skillsight
from benchmarks.samplers import DATA
from skillsight.estimation.chains.convergence import compute_rhat_and_ess
from skillsight.model import Model, Parameters

# In the order of `item_model` in stan.stan.
ITEM_MODELS = ("dina", "rrum", "llm", "lcdm")
CASES = [f"{name} {item_model}" for name in ("fraction15", "ecpe") for item_model in ITEM_MODELS]
STAN_WARMUP_ITERATIONS = 300
MIN_STAN_DRAW_COUNT = 600
MIN_ESS = 100


class TimedDraws(NamedTuple):
    """`coefficients` is [chain, draw, coefficient]."""

    coefficients: np.ndarray
    seconds: float

    @property
    def ess(self) -> np.ndarray:
        return compute_rhat_and_ess(self.coefficients)[1]

    @property
    def ess_per_second(self) -> float:
        return self.ess.min() / self.seconds

    def __str__(self) -> str:
        return f"{self.ess_per_second:,.1f} ({self.ess.min():,.0f} in {self.seconds:.2f} s)"


def compile_stan_program(cmdstan_directory: str, output_directory: Path) -> Path:
    shutil.copy(Path(__file__).with_suffix(".stan"), output_directory / "cdm.stan")
    executable = output_directory / "cdm"
    subprocess.check_call(["make", "-C", cmdstan_directory, "STANCFLAGS=--O1", executable], stdout=sys.stderr)
    return executable


def list_parent_groups(model: Model) -> list[np.ndarray]:
    """[latent_group] the indices of the latent groups that have one attribute fewer."""
    pairs = np.vstack(
        [
            offset + item_model.design.adjacent_groups
            for offset, item_model in zip(model.latent_group_offsets[:-1], model.item_models, strict=True)
        ]
    )
    return [pairs[pairs[:, 1] == group, 0] for group in range(model.latent_group_offsets[-1])]


def build_stan_inputs(
    model: Model, responses: np.ndarray, item_model: str, initial_parameters: Parameters
) -> tuple[dict, dict]:
    """The data block of stan.stan, with indices from 1, and its parameters at `initial_parameters`."""
    rows, weights = np.unique(responses, axis=0, return_counts=True)
    design = scipy.linalg.block_diag(*(item.design.matrix for item in model.item_models))
    intercept_indices = model.coefficient_offsets[:-1]
    effect_indices = np.delete(np.arange(len(model.terms)), intercept_indices)
    coefficients = initial_parameters.coefficients
    increments = coefficients[effect_indices]
    parents = [np.zeros(0, int)] * len(effect_indices)
    if item_model == "lcdm":
        parent_groups = list_parent_groups(model)
        parents = [parent_groups[effect] for effect in effect_indices]
        logits = design @ coefficients
        increments = logits[effect_indices] - [logits[groups].max() for groups in parents]
        design = np.linalg.inv(design).round()
    sparse_design = scipy.sparse.csr_array(design)
    data = {
        "item_model": ITEM_MODELS.index(item_model) + 1,
        "row_count": len(rows),
        "item_count": len(intercept_indices),
        "class_count": model.classes.class_count,
        "coefficient_count": len(model.terms),
        "latent_group_count": len(design),
        "responses": rows,
        "weights": weights,
        "concentration": model.classes.profile_counts,
        "latent_group_index": model.latent_group_index.ravel("F") + 1,
        "intercept_index": intercept_indices + 1,
        "effect_index": effect_indices + 1,
        "nonzero_count": sparse_design.nnz,
        "design_values": sparse_design.data,
        "design_columns": sparse_design.indices + 1,
        "design_offsets": sparse_design.indptr + 1,
        "parent_count": sum(map(len, parents)),
        "parents": np.concatenate(parents) + 1,
        "parent_offsets": np.cumsum([1, *map(len, parents)]),
        "prior_mean": [prior.a for prior in model.priors.coefficients],
        "prior_sd": [prior.b**0.5 for prior in model.priors.coefficients],
    }
    initial_values = {"class_proportions": initial_parameters.class_proportions[0]}
    if item_model == "dina":
        initial_values["probabilities"] = coefficients.copy()
        initial_values["probabilities"][intercept_indices] /= coefficients[effect_indices]
    elif item_model == "rrum":
        initial_values["probabilities"] = np.exp(coefficients)
    else:
        initial_values |= {"intercepts": coefficients[intercept_indices], "increments": increments}
    return data, initial_values


def measure_stan(executable: Path, data: dict, initial_values: dict) -> TimedDraws:
    """Stops the chain once it has MIN_STAN_DRAW_COUNT draws and a smallest ESS of MIN_ESS."""
    for name, values in [("data.json", data), ("init.json", initial_values)]:
        executable.with_name(name).write_text(json.dumps(values, default=lambda array: array.tolist()))
    output_path = executable.with_name("output.csv")
    output_path.write_text("")
    arguments = (
        f"sample num_warmup={STAN_WARMUP_ITERATIONS} num_samples=1000000 data file=data.json init=init.json"
    )
    command = [executable, *arguments.split(), "random", "seed=1"]
    with psutil.Popen(command, cwd=executable.parent, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                time.sleep(5)
                seconds = sum(process.cpu_times()[:2])
                # The last line may be incomplete.
                lines = [
                    line for line in output_path.read_text().splitlines()[:-1] if not line.startswith("#")
                ]
                if len(lines) > MIN_STAN_DRAW_COUNT:
                    table = pd.read_csv(io.StringIO("\n".join(lines)), usecols=is_coefficient_column)
                    run = TimedDraws(table.to_numpy()[None], seconds)
                    if run.ess.min() >= MIN_ESS:
                        return run
        finally:
            process.terminate()
    raise subprocess.CalledProcessError(process.returncode, command)


def is_coefficient_column(name: str) -> bool:
    return name.startswith("coefficients.")


def measure_native(data: skillsight.Dataset, item_model: str, **options) -> tuple[skillsight.Result, float]:
    options |= {"model": item_model, "engine": "mcmc", "structure": "saturated", "threads": 1}
    skillsight.fit(data, **options | {"iterations": 40, "warmup": 20})
    start_seconds = time.process_time()
    result = skillsight.fit(data, **options)
    return result, time.process_time() - start_seconds


def compute_mean_z_scores(first_run: TimedDraws, second_run: TimedDraws) -> np.ndarray:
    """[coefficient] the differences of the posterior means, in Monte Carlo standard errors."""
    variance = sum(run.coefficients.var((0, 1)) / run.ess for run in (first_run, second_run))
    return (first_run.coefficients.mean((0, 1)) - second_run.coefficients.mean((0, 1))) / np.sqrt(variance)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"from: {', '.join(CASES)}")
    cases = parser.parse_args().cases or CASES
    if "CMDSTAN" not in os.environ:
        sys.exit("Skipped: set CMDSTAN to the directory of a CmdStan installation.")
    with tempfile.TemporaryDirectory() as temporary_directory:
        executable = compile_stan_program(os.environ["CMDSTAN"], Path(temporary_directory))
        print("| Case | Native | Stan | Times Stan | RMS gap of the means |\n|---|---|---|---|---|")
        for case in cases:
            name, item_model = case.split()
            data = skillsight.load(DATA / name / "responses.csv", DATA / name / "q.csv")
            result, seconds = measure_native(data, item_model, chains=2, iterations=10_000, warmup=500)
            draws = result.estimate.draws
            native_run = TimedDraws(draws.coefficients, seconds)
            initial_parameters = draws.pool_chains().select(-1)
            stan_run = measure_stan(
                executable, *build_stan_inputs(result.model, data.scores, item_model, initial_parameters)
            )
            ratio = native_run.ess_per_second / stan_run.ess_per_second
            rms_z_score = np.sqrt(np.mean(compute_mean_z_scores(native_run, stan_run) ** 2))
            print(f"| {case} | {native_run} | {stan_run} | {ratio:,.0f} | {rms_z_score:.2f} |", flush=True)


if __name__ == "__main__":
    main()
