"""The gate's options, the answers of its workflows, and its summary."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, field

from agister.common.errors import AgisterError
from agister.record.model import Cost

PASSED, STOPPED, ASK_OWNER, LIMITED, UNCLEAR = 0, 1, 3, 4, 5
MAX_REVIEWS = 3
MAX_HOOK_FIXES = 2  # for one commit

Item = dict[str, Any]  # one of the judge's, as written


class StopError(AgisterError):
    """Ends the step. Its message is the summary's reason."""

    def __init__(self, reason: str, code: int = STOPPED) -> None:
        super().__init__(reason)
        self.code = code


class GateOptions(Struct, frozen=True, kw_only=True):
    issue: Path | str  # a file, or the URL of an issue on a forge
    directory: Path
    command: str  # these options as a command line, without --from
    title: str | None = None
    constraints: Path | None = None
    implement: str = "implement_default"
    review: str = "code_review"
    advisor: str = "advisor_default"
    decisions: Path | None = None
    base: str = "HEAD"
    message: str | None = None
    out: Path | None = None
    from_review: bool = False
    reviews: int = 0
    sandbox: bool = False
    max_cost_usd: float | None = None  # for all its runs together
    redirections: list[Path] = []


class ImplementerReport(Struct, frozen=True):
    files_changed: list[str]
    open: list[str]
    commit_message: str | None = None


class AdvisorAnswer(Struct, frozen=True):
    title: str
    decision: str
    reason: str
    conflict: str | None


class Ruling(Struct, frozen=True):
    severity: Literal["major", "minor"]
    ruling: Literal["fix", "defer", "reject"]


class Judgement(Struct, frozen=True):
    items: list[Ruling]


class GateRun(Struct, frozen=True):
    run_id: str
    role: str  # implement, fix, review, advisor or verify
    workflow: str
    status: str


class Commit(Struct, frozen=True):
    commit: str
    subject: str
    files: list[str]


class RecordedDecision(Struct, frozen=True):
    id: str
    title: str
    path: str


class Summary(Struct, kw_only=True):
    exit_code: int = STOPPED
    reason: str = ""
    base: str | None = None
    reviews: int = 0  # those that count
    out: str | None = None
    runs: list[GateRun] = []
    commits: list[Commit] = []
    majors: list[Item] = []
    minors: list[Item] = []
    deferred: list[Item] = []
    records: list[RecordedDecision] = []
    open: list[str] = []
    ignored: list[str] = []  # made during the step; the verification saw them, no commit has them
    cost: Cost = field(default_factory=Cost)
