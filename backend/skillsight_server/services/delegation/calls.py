"""The delegation decorators, and the `DelegatedCall` that they pass to the request's call runner."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal

from sqlalchemy.orm import object_session

from skillsight_server.database import Session
from skillsight_server.models import Assessment, Fit
from skillsight_server.services.delegation import sizes
from skillsight_server.services.results.result_reader import StoredResultReader
from skillsight_server.services.results.view import ResultView

# Only a request's session has this key in `info`, so jobs and commands always run the function inline.
CALL_RUNNER_KEY = "call_runner"
# In the `info` of a job's session, the id of the job that runs the call.
JOB_ID_KEY = "call_job_id"

type CallMode = Literal["read", "write"]


@dataclass(frozen=True)
class DelegatedCall:
    """`data_size` is the estimate from sizes.py. `subject` is the row with which the job is deleted."""

    function: Callable[..., Any]
    arguments: inspect.BoundArguments
    subject: Assessment | Fit
    data_size: int
    mode: CallMode


def delegate_read[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For a function of a `ResultView` or a `StoredResultReader` that changes nothing.

    Its result is cached with the stored result, so it must depend on its arguments alone.
    """
    return _wrap_function(function, sizes.estimate_data_size, "read")


def delegate_write[**P, R](
    estimate_size: Callable[..., int] = sizes.estimate_data_size,
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """For a function that changes an `Assessment`, or one of whose arguments is a `Fit`.

    The job has its own transaction and the request's is rolled back, so the call must be the request's first
    change. `estimate_size` takes the session and that argument.
    """
    return lambda function: _wrap_function(function, estimate_size, "write")


def _wrap_function[**P, R](
    function: Callable[P, R], estimate_size: Callable[..., int], mode: CallMode
) -> Callable[P, R]:
    @wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        arguments = inspect.signature(function).bind(*args, **kwargs)
        subject = next(
            value
            for value in arguments.arguments.values()
            if isinstance(value, Assessment | Fit | StoredResultReader | ResultView)
        )
        if isinstance(subject, ResultView):
            subject = subject.reader
        db = subject.db if isinstance(subject, StoredResultReader) else object_session(subject)
        if isinstance(db, Session) and (run_call := db.info.get(CALL_RUNNER_KEY)):
            data_size = estimate_size(db, subject)
            if data_size > sizes.MAX_INLINE_SIZE:
                row = db.get_one(Fit, subject.fit_id) if isinstance(subject, StoredResultReader) else subject
                return run_call(db, DelegatedCall(function, arguments, row, data_size, mode))
        return function(*args, **kwargs)

    return wrapper
