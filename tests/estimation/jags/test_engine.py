import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest

import skillsight
from skillsight.estimation import jags
from skillsight.estimation.jags.chain import JagsChain, JagsError, start_jags_process
from skillsight.estimation.jags.initial_values import sample_initial_values
from skillsight.estimation.jags.program import build_program
from skillsight.estimation.plan import plan_fit
from skillsight.fitting import check_fit
from skillsight.options import FitOptions
from tests.support.model_cases import CASES

pytestmark = pytest.mark.skipif(bool(jags.get_unavailable_reason()), reason="pyjags cannot be installed here")

DATA = CASES["dina, saturated"].simulate_dataset(20)
SHORT_RUN_OPTIONS = {"model": "dina", "engine": "jags", "chains": 2, "iterations": 60}


def list_jags_processes(parent_pid=None):
    descendants = psutil.Process(parent_pid).children(recursive=True)
    return [
        process
        for process in descendants
        if process.status() != "zombie" and "child.py" in " ".join(process.cmdline())
    ]


def test_draws_differ_between_chains_and_are_independent_of_thread_count():
    serial_draws, threaded_draws = (
        skillsight.fit(DATA, threads=threads, **SHORT_RUN_OPTIONS).draws.values for threads in (1, 2)
    )
    assert serial_draws.shape[:2] == (2, 30)
    assert np.array_equal(serial_draws, threaded_draws)
    assert not np.isin(serial_draws[0], serial_draws[1]).any()
    assert "pyjags" not in sys.modules


def test_short_run_reports_nonconvergence_and_progress():
    reports = []
    result = skillsight.fit(DATA, progress=lambda *report: reports.append(report), **SHORT_RUN_OPTIONS)
    assert not result.summary()["fit"]["converged"]
    assert any("not converged" in notice for notice in result.notices)
    assert ("Sampling", 1) in reports
    assert not list_jags_processes()


@pytest.mark.parametrize("cancel_stage", ["Compiling the JAGS model", "Sampling"])
def test_cancellation_terminates_jags_processes(cancel_stage):
    def cancel_fit(stage, progress_fraction):
        if stage == cancel_stage:
            running_processes.extend(list_jags_processes())
            raise KeyboardInterrupt

    running_processes = []
    with pytest.raises(KeyboardInterrupt):
        skillsight.fit(DATA, progress=cancel_fit, **SHORT_RUN_OPTIONS | {"chains": 1})
    assert running_processes
    assert not any(process.is_running() for process in running_processes)


def test_fit_raises_jags_error_when_process_is_killed():
    def kill_jags_processes(stage, progress_fraction):
        if stage == "Sampling":
            for process in list_jags_processes():
                process.kill()
            while list_jags_processes():
                pass

    with pytest.raises(JagsError, match="ended unexpectedly"):
        skillsight.fit(DATA, progress=kill_jags_processes, **SHORT_RUN_OPTIONS | {"chains": 1})


def test_jags_process_starts_under_daemonic_parent_and_exits_with_it():
    # Celery's prefork children are daemonic. This model blocks JAGS in compilation for minutes.
    script = """if True:
        import multiprocessing, time
        from skillsight.estimation.jags.chain import start_jags_process
        multiprocessing.current_process().daemon = True
        with start_jags_process() as jags:
            code = "model { for (n in 1:50000) { c[n] ~ dcat(p); y[n] ~ dbern(p[c[n]]) } }"
            jags.send((code, {"p": [0.5, 0.5]}, {}))
            while not jags.poll(1):
                print("compiling", flush=True)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        while len(running_processes := list_jags_processes(parent.pid)) < 2:
            assert parent.stdout.readline() == b"compiling\n"
        parent.kill()
    psutil.wait_procs(running_processes, timeout=30)
    assert not [
        process for process in running_processes if process.is_running() and process.status() != "zombie"
    ]


def test_missing_pyjags_disables_only_jags_engine(monkeypatch):
    monkeypatch.setattr(jags.availability, "find_spec", lambda name: None)
    with pytest.raises(skillsight.InputError, match="needs pyjags"):
        check_fit(DATA, FitOptions(**SHORT_RUN_OPTIONS))
    assert (
        "model {" in skillsight.fit(DATA, **SHORT_RUN_OPTIONS | {"engine": "mcmc"}).jags_files()["model.bug"]
    )


def test_fit_succeeds_with_one_student_item_and_skill():
    q = skillsight.data.QMatrix.from_array(np.ones((1, 1)), ["only"], ["skill"])
    data = replace(DATA.take(np.array([0])), scores=np.ones((1, 1), np.int8), q=q)
    result = skillsight.fit(
        data, **SHORT_RUN_OPTIONS | {"model": "lcdm", "structure": "higher-order", "chains": 1}
    )
    assert result.draws.names == ["intercept[only]", "main[only, skill]", "difficulty[skill]", "slope[skill]"]


def test_draws_are_independent_of_advance_batch_sizes():
    model, encoded, *_ = plan_fit(DATA, FitOptions(**SHORT_RUN_OPTIONS))

    def sample_draws(*batches):
        initial_values = sample_initial_values(model, encoded, np.random.default_rng(1), None)
        with start_jags_process() as connection:
            chain = JagsChain(
                model, build_program(model, encoded, include_fit_statistics=True), initial_values, connection
            )
            chain.wait_until_compiled(lambda: None)
            chain.advance(1, 10)
            chain.end_warmup()
            return np.vstack([chain.advance(*batch).parameters.coefficients for batch in batches])

    all_draws = sample_draws((5, 1), (4, 3))
    assert len(np.unique(all_draws, axis=0)) == 9
    assert np.array_equal(sample_draws((1, 1), (4, 1), (1, 3), (3, 3)), all_draws)
