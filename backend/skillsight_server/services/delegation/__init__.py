"""Offloads work that scales with the response count from the web process.

A service function decorated with `delegate_write` or `delegate_read` runs inline up to MAX_INLINE_SIZE.
Above that, a request runs it as a job of kind "call" and waits for its result (web/delegation.py).
"""

from skillsight_server.services.delegation.calls import delegate_read, delegate_write

__all__ = ["delegate_read", "delegate_write"]
