"""The format version check that every deserializer runs first."""

from skillsight.errors import InputError


class NewerFormatError(InputError):
    """The data was written in a format version that this release cannot read."""


def check_format_version(format_name: str, version: int, supported_version: int) -> None:
    """`format_name` is a singular noun for the message, such as "result"."""
    if version > supported_version:
        raise NewerFormatError(
            f"This {format_name} was stored by a newer Skillsight (format version {version}; this one reads "
            f"up to {supported_version}). Upgrade Skillsight to open it."
        )
