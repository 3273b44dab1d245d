"""Opens a file that `ScoringResult.save` wrote."""

import os
import zipfile
from compression.zstd import ZstdError
from pathlib import Path

from skillsight.errors import InputError
from skillsight.results.result import Result
from skillsight.results.scoring_result import ScoringResult
from skillsight.serialization.saved_result import unpack_saved_result


def load_result(path: str | os.PathLike[str]) -> Result:
    """Opens a file that `result.save(path)` wrote, with its data, draws and diagnosis.

    The file holds JSON and arrays only, so opening it runs no code. Students who were scored against an
    earlier fit are returned as the ScoringResult that was saved.
    """
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check the file's name.") from None
    try:
        saved_result = unpack_saved_result(content)
        result_type = Result if saved_result.is_fitted else ScoringResult
        return result_type.from_bytes(saved_result.result_content, saved_result.data)  # type: ignore[return-value]
    except InputError:
        raise
    except ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, ZstdError:
        raise InputError(
            f"{path} is not a saved Skillsight result, or it is damaged. Use a file that result.save wrote."
        ) from None
