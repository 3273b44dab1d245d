"""Request errors other than invalid input. Each maps to an HTTP status code."""

from skillsight.errors import InputError


class NotFound(InputError):
    """The resource does not exist, or is not visible to the user."""

    def __init__(self, message: str = "There is nothing here, or it has not been shared with you.") -> None:
        super().__init__(message)


class Forbidden(InputError):
    """The user lacks the permission for this action."""


class Conflict(InputError):
    """The request was based on a revision that another request has replaced."""


class Throttled(InputError):
    """The limit on sign-in attempts is exceeded."""


class QueueFull(InputError):
    """The user already has `Settings.jobs_per_user` active jobs."""
