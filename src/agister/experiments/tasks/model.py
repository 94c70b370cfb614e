"""A registered action, and one state of a task.

These names are the stored format: add fields, never rename them.
"""

import math
from typing import Literal, get_args

from msgspec import Struct

ACTION_SCHEMA = "agister.task_action.v1"
STATE_SCHEMA = "agister.task_state.v1"
MAX_ATTEMPTS = 32
MAX_REVISIONS = 512

Status = Literal[
    "awaiting_approval",
    "approved",
    "denied",
    "running",
    "completed",  # every slot has a verified pass or fail, whatever the grades
    "failed",
    "interrupted",
    "cancelled",
]
STATUSES: tuple[str, ...] = get_args(Status)

# Why an attempt is `failed` or `interrupted`.
Reason = Literal["refused", "faults", "evidence", "error", "budget", "signal", "worker_lost"]


def higher_limit(spent_usd: float) -> int:
    """Return the limit to suggest for a task that has spent its own."""
    return math.ceil(2 * spent_usd)


class Action(Struct, frozen=True, kw_only=True):
    """One plan of one experiment, with the limits that it runs under."""

    schema: str
    action_id: str
    experiment: str
    directory: str  # where its settings are read
    bundle: str  # the folder, from home
    plan_sha256: str
    max_cost_usd: float | None = None  # for one attempt of a task, with all its resumes
    parallel: int = 1
    registered: str


class Decision(Struct, frozen=True, kw_only=True):
    approved: bool
    plan_sha256: str
    attempt: int
    at: str


class Task(Struct, frozen=True, kw_only=True):
    """A task as one revision left it. Its earlier attempts are in its earlier states."""

    schema: str
    task_id: str
    revision: int = 1
    previous: str | None = None  # the digest of the file of the revision before
    event: str  # what made this revision
    at: str
    created: str
    request_key: str  # its digest
    action: Action  # as registered when the task was submitted, but for a resume's new limit
    attempt: int = 1
    status: str = "awaiting_approval"  # a `Status`
    decision: Decision | None = None
    cancel_requested: bool = False
    worker_pid: int | None = None  # for people; no signal is ever sent to it
    termination: str | None = None  # of the last worker's programs: observed or unverified
    reason: str | None = None  # a `Reason`
    problem: str | None = None  # the same in words, which may quote a grader
    receipts: dict[str, str] = {}  # their digests, by the name of their folder in the bundle

    @property
    def series(self) -> str:
        """Keeps this attempt's slots apart from those of every other."""
        return f"{self.task_id}-{self.attempt}"
