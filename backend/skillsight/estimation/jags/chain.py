"""One chain, sampled by a JAGS subprocess."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import numpy as np

from skillsight.errors import InputError
from skillsight.estimation.chains import ChainDraws
from skillsight.estimation.jags.conversion import extract_parameters
from skillsight.estimation.jags.initial_values import InitialValues
from skillsight.estimation.jags.program import JagsProgram
from skillsight.model import Model, Parameters
from skillsight.model.parameters import ABSENT

_POLL_INTERVAL_SECONDS = 0.2


class JagsError(InputError):
    """JAGS rejected the model, or its process terminated."""


class JagsChain:
    """The constructor starts the compilation, which continues asynchronously."""

    def __init__(
        self, model: Model, program: JagsProgram, initial_values: InitialValues, connection: Connection
    ) -> None:
        self._model = model
        self._program = program
        self._connection = connection
        self._is_warming_up = True
        self._send_request(program.code, program.data, initial_values)

    def wait_until_compiled(self, report_progress: Callable[[], None]) -> None:
        report_progress()
        while not self._connection.poll(_POLL_INTERVAL_SECONDS):
            report_progress()
        self._receive_reply()

    def advance(self, draw_count: int, thin: int) -> ChainDraws:
        # JAGS's samplers adapt until a monitor is set, so the warm-up sets none.
        self._send_request(draw_count, thin, [] if self._is_warming_up else self._program.monitors)
        node_draws = self._receive_reply()
        if self._is_warming_up:
            return ChainDraws(Parameters(ABSENT), {})
        trace_nodes = self._program.trace_nodes
        traces = {name: node_draws[node].reshape(draw_count) for name, node in trace_nodes.items()}
        return ChainDraws(extract_parameters(self._model, node_draws), traces)

    def end_warmup(self) -> None:
        self._is_warming_up = False

    def _send_request(self, *request: object) -> None:
        with _translate_connection_errors():
            self._connection.send(request)

    def _receive_reply(self) -> dict[str, np.ndarray]:
        with _translate_connection_errors():
            reply = self._connection.recv()
        if isinstance(reply, str):
            raise JagsError(f"JAGS stopped: {reply.rstrip('.')}. Try other priors, or the engine mcmc.")
        return reply


@contextmanager
def start_jags_process() -> Iterator[Connection]:
    """The subprocess terminates when the block exits or this process dies.

    It is not a `multiprocessing.Process`, because Celery's daemonic workers cannot start one.
    """
    parent_connection, child_connection = Pipe()
    with child_connection:
        descriptor = child_connection.fileno()
        process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("child.py"), str(descriptor)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[descriptor],
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
    try:
        yield parent_connection
    finally:
        parent_connection.close()
        process.communicate()


@contextmanager
def _translate_connection_errors() -> Iterator[None]:
    try:
        yield
    except EOFError, ConnectionError:
        raise JagsError(
            "JAGS ended unexpectedly, most likely for lack of memory. Try the engine mcmc."
        ) from None
