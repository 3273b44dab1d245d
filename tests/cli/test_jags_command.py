import csv

import pytest
from typer.testing import CliRunner

from skillsight_cli import app

RESPONSES = "student,Q1,Q2,Q3\n" + "".join(
    f"s{n},{n % 2},{n // 2 % 2},{n % 2 * (n // 2 % 2)}\n" for n in range(12)
)


@pytest.fixture
def run_command(tmp_path):
    (tmp_path / "responses.csv").write_text(RESPONSES)
    (tmp_path / "q.csv").write_text("item,a,b\nQ1,1,0\nQ2,0,1\nQ3,1,1\n")

    def run_command(command, *flags):
        files = [str(tmp_path / name) for name in ("responses.csv", "q.csv")]
        arguments = [command, *files, "--model", "dina", *flags, "--out", str(tmp_path / "out")]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run_command


def test_jags_prints_the_code_that_it_writes(run_command, tmp_path):
    stdout = run_command("jags", "--priors", "informative", "--chains", "2").stdout
    assert "slip[i] ~ dbeta(1, 3)" in stdout
    assert stdout == (tmp_path / "out" / "model.bug").read_text()
    output_file_names = {path.name for path in (tmp_path / "out").iterdir()}
    assert output_file_names == {"model.bug", "data.R", "start1.R", "start2.R", "run.cmd", "key.csv"}


def test_an_mcmc_fit_writes_its_draws_diagnostics_and_jags_files(run_command, tmp_path):
    def read_csv_rows(name):
        return list(csv.DictReader((tmp_path / "out" / name).read_text("utf-8-sig").splitlines()))

    run_command("fit", "--engine", "mcmc", "--iterations", "100")
    guesses = [float(row["guess[Q1]"]) for row in read_csv_rows("draws.csv")]
    assert float(read_csv_rows("convergence.csv")[0]["mean"]) == pytest.approx(sum(guesses) / 200, abs=1e-5)
    (predictive,) = read_csv_rows("predictive.csv")
    assert float(predictive["loo"]) == pytest.approx(-2 * float(predictive["elpd_loo"]), abs=1e-5)
    # LOO and WAIC estimate the same quantity, and are asymptotically equal.
    assert float(predictive["loo"]) == pytest.approx(float(predictive["waic"]), rel=0.01)
    assert (tmp_path / "out" / "jags" / "run.cmd").exists()
