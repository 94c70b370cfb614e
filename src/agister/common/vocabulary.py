"""The closed sets of words that code passes around.

A stored field that holds one of them is typed `str`, so that a later version's records still open.
"""

from typing import Literal

Status = Literal["running", "paused", "completed", "failed", "interrupted", "refused", "lost"]

InterruptedClass = Literal["cancelled", "timeout", "stale", "budget"]
RefusedClass = Literal[
    "settings", "input", "in_use", "worktree", "runtime", "baseline", "reuse", "link"
]
FailedClass = Literal[
    "provider",
    "auth",
    "capacity",
    "invalid_output",
    "verification",
    "guard",
    "committed",
    "content_changed",
    "command",
    "expression",
    "exhausted",
    "rejected",
    "storage",
    "conflict",
    "setup",
]
GoalClass = Literal["candidate", "no_change"]  # faults of a goal, outside any run
ErrorClass = InterruptedClass | RefusedClass | FailedClass | GoalClass | Literal["lost"]

# `conflict`: the request is sound, but not in the present state. `failed`: it was tried.
ErrorCategory = Literal["invalid", "not_found", "conflict", "forbidden", "failed"]

PermissionLevel = Literal["readonly", "safe", "standard", "operator"]  # of exec; strictest first

ControlVerb = Literal[
    "cancel", "pause", "unpause", "hold", "release", "approve", "reject", "message"
]
