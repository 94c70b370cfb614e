"""Exit codes. This module imports nothing, because `--help` needs it."""

EXIT_USAGE = 64
EXIT_BUG = 70
EXIT_STOPPED = 130
EXIT_CODES = {"completed": 0, "failed": 1, "interrupted": 2, "refused": 3, "lost": 4}


def worst_exit_code(outcomes: set[str]) -> int:
    """Return the exit code of a command that acted on several runs, each with its own outcome."""
    return EXIT_CODES[next((o for o in ("failed", "refused") if o in outcomes), "completed")]
