"""Logging that excludes student data and secrets."""

import logging
import traceback


def configure_logging(log_requests: bool = False) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for package in ("skillsight_server", "skillsight_worker"):
        logging.getLogger(package).setLevel(logging.INFO if log_requests else logging.WARNING)


def format_redacted_traceback(error: BaseException) -> str:
    """Format the traceback and type of `error`, but not its message, which may quote student data."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__qualname__
