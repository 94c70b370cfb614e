"""What mining reports of each commit."""

from typing import Literal

from msgspec import Struct

# These are public: add codes, never rename them.
DropCode = Literal[
    "merge",
    "root",
    "shallow_clone",
    "no_tests",
    "no_code",
    "too_large",
    "no_brief",
    "unsupported_files",
    "setup_failed",
    "cannot_start",
    "outside_code",
    "timed_out",
    "passes_before",
    "fails_after",
    "flaky",
    "already_mined",
    "not_tried",
]


class Unfit(Exception):
    """A commit makes no task. `output` is part of what its set-up or tests printed."""

    def __init__(self, code: DropCode, reason: str, output: str | None = None) -> None:
        super().__init__(reason)
        self.code = code
        self.reason = reason
        self.output = output


class KeptCommit(Struct, frozen=True, kw_only=True):
    commit: str
    subject: str
    task: str
    command: str
    tests: int | None  # how many must pass; None if the exit code decides
    terse: bool


class DroppedCommit(Struct, frozen=True, kw_only=True):
    commit: str
    subject: str
    code: DropCode
    reason: str
    output: str | None = None


class MiningReport(Struct, kw_only=True):
    experiment: str
    file: str | None = None  # None while there is none
    kept: list[KeptCommit] = []
    dropped: list[DroppedCommit] = []
    stopped: str | None = None  # why, if a signal ended the search
