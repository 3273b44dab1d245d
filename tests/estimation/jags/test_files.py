import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import skillsight
from skillsight.data import QMatrix
from skillsight.estimation.jags import files
from skillsight.estimation.plan import plan_fit
from skillsight.options import FitOptions
from tests.support.model_cases import CASES, FEATURE_CASES

requires_jags = pytest.mark.skipif(not shutil.which("jags"), reason="JAGS is not installed")


def run_standalone_jags(file_contents, directory):
    """Run JAGS in `directory` and return the first chain's draws by node name."""
    for name, text in file_contents.items():
        (directory / name).write_text(text)
    process = subprocess.run(["jags", "run.cmd"], cwd=directory, capture_output=True, text=True, check=False)
    assert (process.returncode, process.stderr.replace("WARNING: Adaptation incomplete\n", "")) == (0, "")
    values = np.genfromtxt(directory / "CODAchain1.txt")[:, 1]
    index = map(str.split, (directory / "CODAindex.txt").read_text().splitlines())
    return {node: values[int(first_line) - 1 : int(last_line)] for node, first_line, last_line in index}


def generate_jags_files(data, **options):
    plan = plan_fit(data, FitOptions(engine="mcmc", **options))
    return files.generate_files(plan.model, plan.encoded, plan.options, None), files.build_index_table(
        plan.model
    )


@requires_jags
@pytest.mark.parametrize("name", FEATURE_CASES)
def test_standalone_jags_runs_generated_files(name, tmp_path):
    case = CASES[name]
    file_contents, index_table = generate_jags_files(
        case.simulate_dataset(8), chains=2, iterations=20, **case.options
    )
    draws = run_standalone_jags(file_contents, tmp_path)
    for node in ["conditional_deviance", *(node for node in index_table["in_jags"] if "[" in node)]:
        assert np.isfinite(draws[node]).all() and len(set(draws[node])) > 7, node


@requires_jags
def test_jags_deviance_and_ppp_match_native_sampler(tmp_path):
    data = CASES["dina, saturated"].simulate_dataset(30)
    result = skillsight.fit(data, model="dina", engine="mcmc", chains=1, iterations=4_500, warmup=500)
    draws, fit = run_standalone_jags(result.jags_files(), tmp_path), result.summary()["fit"]
    deviance = draws["conditional_deviance"]
    assert fit["mean_deviance"] == pytest.approx(deviance.mean(), abs=1.5)
    assert fit["dic_parameters"] == pytest.approx(deviance.var() / 2, rel=0.15)
    assert fit["ppp"] == pytest.approx(draws["replicate_worse"].mean(), abs=0.04)
    assert result.draws["guess"][..., 2].mean() == pytest.approx(draws["guess[3]"].mean(), abs=0.02)


@requires_jags
def test_em_fit_generates_jags_files_with_mcmc_priors(tmp_path):
    case = CASES["every rule, saturated"]
    file_contents = skillsight.fit(case.simulate_dataset(8), engine="em", **case.options).jags_files()
    assert "intercept[i] ~ dnorm(-1.096, 0.25)" in file_contents["model.bug"]
    file_contents["run.cmd"] = file_contents["run.cmd"].replace("000\n", "\n")
    assert len(run_standalone_jags(file_contents, tmp_path)["guess[1]"]) == 5


@requires_jags
def test_jags_parses_priors_with_extreme_values(tmp_path):
    priors = "intercept=normal(-0.000002, 1e7); effect[Q2]=normal(1, 1e-13)"
    file_contents, _ = generate_jags_files(
        CASES["rdina, saturated"].simulate_dataset(8), model="rdina", priors=priors, iterations=200
    )
    assert run_standalone_jags(file_contents, tmp_path)["effect[2]"] == pytest.approx(1, abs=1e-4)


def test_user_text_appears_only_in_index_table():
    data = CASES["testlets, saturated"].simulate_dataset(8)
    rows = [row._replace(item=f'{row.item} }} "zz\n', testlet=row.testlet and "zz #") for row in data.q.rows]
    q = QMatrix(("zz <- 1", "zz ~", "zz"), tuple(rows))
    renamed_data = replace(
        data, q=q, students=[f"zz{row}" for row in range(8)], roster={"zz": ["zz1", "zz2"] * 4}
    )
    file_contents, index_table = generate_jags_files(renamed_data, model="llm", group="zz")
    assert not any("zz" in text for text in file_contents.values())
    label_by_node = dict(zip(*index_table.values(), strict=True))
    assert label_by_node["main[7,2]"] == 'main[zz ~] of Q7 } "zz\n'
    assert label_by_node["cohort 2"] == "zz2"


def test_generate_files_raises_above_max_responses(monkeypatch):
    monkeypatch.setattr(files, "MAX_RESPONSES", 50)
    with pytest.raises(skillsight.InputError, match="at most 50"):
        generate_jags_files(CASES["dina, saturated"].simulate_dataset(8), model="dina")
