"""Expected failures, their classes, and the statuses and exit codes they lead to."""

EXIT_USAGE = 64
EXIT_BUG = 70
EXIT_STOPPED = 130
EXIT_CODES = {"completed": 0, "failed": 1, "interrupted": 2, "refused": 3, "lost": 4}

_CLASSES = {
    "interrupted": ("cancelled", "timeout", "stale", "budget"),
    "refused": ("settings", "input", "in_use", "worktree", "runtime", "baseline", "reuse", "link"),
    "lost": ("lost",),
}


class AgisterError(Exception):
    """A failure that is no bug. Its message names the cause and the fix."""

    exit_code = EXIT_USAGE


class RunError(AgisterError):
    """Ends a step or a run. `kind` is the record's `error.class`."""

    def __init__(self, kind: str, message: str, *, step: str | None = None, unknown: int = 0):
        super().__init__(message)
        self.kind = kind
        self.step = step
        self.unknown = unknown
        self.status = next((s for s, kinds in _CLASSES.items() if kind in kinds), "failed")
        self.exit_code = EXIT_CODES[self.status]


def reason(error: OSError) -> str:
    """An OS error in words, without its number."""
    words = (error.strerror or str(error)).lower()
    return f"{words}: {error.filename}" if error.filename else words


def path_trouble(error: OSError) -> str:
    return f"{reason(error)}; check that path and its permissions"


def worst_exit_code(outcomes: set[str]) -> int:
    """Of a command that acts on several runs, each with an outcome of its own."""
    return EXIT_CODES[next((o for o in ("failed", "refused") if o in outcomes), "completed")]
