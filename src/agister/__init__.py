"""Run declared workflows of coding-agent calls in a git worktree.

Only the names in `__all__` are public. They load on first use, so the command line starts fast.
"""

from agister.common.version import VERSION as __version__

TYPE_CHECKING = False  # importing typing would cost more than the rest of start-up
if TYPE_CHECKING:
    from agister.api import (
        AgisterError,
        Applied,
        Record,
        Report,
        RunEntry,
        apply,
        approve,
        check,
        list_runs,
        open_record,
        reject,
        run,
        run_async,
    )
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'agister' has no attribute {name!r}")
        from agister import api

        return getattr(api, name)

    def __dir__():
        return __all__


__all__ = [
    "AgisterError",
    "Applied",
    "Record",
    "Report",
    "RunEntry",
    "__version__",
    "apply",
    "approve",
    "check",
    "list_runs",
    "open_record",
    "reject",
    "run",
    "run_async",
]
