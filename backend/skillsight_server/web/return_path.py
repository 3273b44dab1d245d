"""The path and query that a browser returns to after sign-in."""

import re
from urllib.parse import quote

from fastapi import Request

# The path is stored in the single sign-on cookie, which browsers drop above 4 kB.
MAX_RETURN_PATH_LENGTH = 2000


def get_return_path(request: Request) -> str:
    if request.method != "GET":
        return "/"
    path, query = quote(request.scope["path"]), request.scope["query_string"].decode("latin-1")
    return f"{path}?{query}" if query and len(path) + len(query) < MAX_RETURN_PATH_LENGTH else path


def sanitize_return_path(path: str) -> str:
    """Return "/" unless `path` is on this site."""
    is_local = re.fullmatch(r"/[\w?][^\s\\]*", path) and path.isprintable()
    return path if is_local and len(path) <= MAX_RETURN_PATH_LENGTH else "/"
