"""A goal as it is stored. These names are the stored format: add fields, never rename them."""

from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct, UnsetType, field

from agister.common.errors import Fix
from agister.delivery.forge.model import Check, ForgeProject
from agister.record.model import Cost
from agister.record.request import PinnedImage

SCHEMA = "agister.goal/v1"
ROLES = ("plan", "implement", "quality", "governance")  # the statuses in which a worker works
STATUSES = ("todo", *ROLES, "review", "done", "failed", "cancelled")
WORKFLOW = "workflow"  # the `on` of the invocation that runs a goal's own workflow
FOR_USER = "you: "  # part of the format: it starts a publication's note that is for the user


class Item(Struct, kw_only=True):
    """One line of a checklist."""

    id: str  # `<skill>.<number>`; the first release stored a colon for the dot
    text: str
    outcome: str | None = None  # from Implement: done or skipped
    evidence: str | None = None


class Finding(Struct, kw_only=True):
    source: str  # the skill that raised it, `verify` or `hook`
    title: str
    file: str | None = None
    line: int | None = None  # in that file, as the verdict's commit has it
    evidence: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file or ""


class Verdict(Struct, kw_only=True):
    """A judge's or a check's result. It counts for `commit`, and for no other."""

    source: str  # a skill, `verify` or `hook`
    status: str  # the goal's, when it was given
    commit: str | None
    passed: bool
    summary: str = ""
    findings: list[Finding] = []
    run_id: str | None = None


# A worker takes any run with both in its metadata for the run of that invocation.
RUN_MARKS = frozenset({"goal", "invocation"})


class Invocation(Struct, kw_only=True):
    """One binding's or a workflow's work, or a setup or a verification. Each try at it is a run."""

    key: str  # names it among all of the goal's, and is in the metadata of its runs
    status: str  # the goal's
    on: str  # enter or exit; workflow, setup, trial or verify
    skill: str | None = None
    agent: str | None = None
    commit: str | None = None
    runs: list[str] = []
    runs_given_up: int = 0  # how many of those failed the goal; only a workflow's are resumed
    accepted: bool = False
    result: Any = None
    cost: Cost = field(default_factory=Cost)
    may_edit: bool = False  # a Plan or Governance binding that has `access: read-write`
    edited: list[str] = []  # the files that such a binding changed

    @property
    def is_work(self) -> bool:
        """Whether it is a binding's or a workflow's, and not a setup or a check."""
        return self.skill is not None or self.on == WORKFLOW

    @property
    def writes(self) -> bool:
        """Whether its agents may change the goal's files."""
        return self.may_edit or (self.status == "implement" and self.is_work)


class Ask(Struct, kw_only=True):
    """What a skill asked for, and what came of that."""

    kind: str  # follow_up or new_round
    source: str  # the skill
    request: str
    run_id: str
    outcome: str  # granted or refused; a new round is `waiting` until the work is verified
    reason: str | None = None  # why it was refused
    goal_id: str | None = None  # of the follow-up


class Intake(Struct, kw_only=True):
    """What a round of a published goal takes in from the remote, before any agent works."""

    head: str  # the tip of the goal's branch there, which a person may have moved
    base: str  # the tip of the target there
    merges_base: bool = False
    is_done: bool = False


class Round(Struct, kw_only=True):
    """One request and its evidence."""

    number: int
    kind: str  # request, recovery, decline, conflict, rebase, edit, asked, feedback or update
    request: str
    started: str
    base: str | None = None  # the target's commit that the branch stands on
    commit: str | None = None  # the candidate
    checklist: list[Item] = []
    invocations: list[Invocation] = []
    verdicts: list[Verdict] = []
    verify_only: bool = False  # a rebase that was verified again, and not judged again
    commit_message: str | None = None  # from Implement, or from Governance for its edit
    asks: list[Ask] = []
    intake: Intake | None = None
    decline_id: str | UnsetType = UNSET  # the caller's name for the decline that opened it


class Fault(Struct, kw_only=True):
    """Why a goal failed."""

    # A run's class, or setup, git, no_change, candidate, exhausted or repeated.
    kind: str = field(name="class")
    message: str
    status: str  # the one that it failed in, and that a retry returns to
    run_id: str | None = None
    cause: str | UnsetType = UNSET  # `message` without the fixes; older goals have neither
    fixes: list[Fix] | UnsetType = UNSET


class Refusal(Struct, kw_only=True):
    """Why a goal that has not failed went no further. Whoever asked may no longer be listening."""

    action: str  # merge, work, publish or sync
    time: str
    message: str
    cause: str  # `message` without the fixes
    fixes: list[Fix] = []
    field: str | None = None


class Transition(Struct, kw_only=True):
    time: str
    status: str
    round: int
    note: str | None = None


class PinnedIssue(Struct, kw_only=True):
    """The issue that a goal was queued from. The goal's request is its text at that time."""

    project: ForgeProject
    number: int
    url: str
    digest: str  # of the text that reaches agents
    author: str = ""
    is_author_trusted: bool = False
    comments_used: int = 0
    comments_left_out: int = 0
    is_confidential: bool = False


class Publication(Struct, kw_only=True):
    """Where a goal is pushed, and what has come of its pull request."""

    remote: str
    project: ForgeProject | None = None  # None for a plain remote
    commit: str | None = None  # the last one that is known to be pushed
    pushing: str | None = None  # the commit of a push that may or may not have arrived
    made: list[str] = []  # the goal's own pushed commits, which alone a push may replace
    number: int | None = None  # of the pull request
    url: str | None = None
    state: str | None = None  # open, merged or closed
    max_rounds: int  # that checks and comments may open
    rounds_spent: int = 0
    events: list[str] = []  # the failed checks and the comments that have had their round
    round: int | None = None  # the last one that is pushed, and told of in the pull request
    comments_left_out: int = 0  # hidden, or by people who are not trusted
    held_since: str | None = None  # since when a failed check has waited for other checks to end
    held_head: str | None = None  # the commit of that check
    note: str | None = None  # what the last sync found it waiting for
    notices: list[str] = []  # what the last publishing called out, such as changed CI files

    @property
    def asks_of_user(self) -> str | None:
        """What the user must see to before it can go on, if anything."""
        note = self.note or ""
        return note.removeprefix(FOR_USER) if note.startswith(FOR_USER) else None


class SeenChecks(Struct):
    """A pull request's checks, as the last look at it found them."""

    commit: str
    time: str
    checks: list[Check]


class Goal(Struct, kw_only=True):
    schema: str = SCHEMA
    goal_id: str
    title: str
    request: str
    created: str
    directory: str  # where it was added; its settings are read there
    repository: str  # git's common directory
    target: str  # the branch that it is for
    branch: str
    worktree: str | None = None  # while there is one
    set_up: bool = False
    after: list[str] = []
    workflow: str | None = None  # stands in for Plan and Implement
    params: dict[str, Any] = {}  # the workflow's
    text_params: list[str] = []  # those that hold a file's text instead of its path
    binding_params: dict[str, Any] = {}  # those that only bindings read
    images: list[PinnedImage] = []  # those of its request
    follow_up_of: str | None = None  # the goal in which a skill asked for this one
    issue: PinnedIssue | None = None
    base_remote: str | None = None  # it stands on this remote's `target`, and not on the local one
    publication: Publication | None = None
    sandbox: bool = False  # its agents, set-ups and checks run in one
    confined: bool = False  # its workflow's file params must lie in its worktree
    marks: dict[str, str] = {}  # digests of the idempotency key and the body that added it
    status: str = "todo"
    paused: bool = False
    accepting: bool = False  # merge it once it has passed
    verify_only: bool = False  # how it was accepted
    manual_accept: bool = False  # an agent or a stranger asked, so `--auto-accept` passes it over
    waits_until: str | None = None  # at a usage limit
    recoveries: int = 0  # rounds of the budget that are spent
    rounds: list[Round] = []
    error: Fault | None = None
    refusal: Refusal | None = None  # until it moves on, or that is tried again with success
    merged: str | None = None
    kept: str | None = None  # the folder with what its worktree held, and no commit does
    history: list[Transition] = []

    @property
    def round(self) -> Round:
        """The current round."""
        return self.rounds[-1]

    @property
    def root(self) -> Path:
        """The root of the worktree. Ask only while there is one."""
        return Path(self.worktree or "")

    @property
    def asks(self) -> list[Ask]:
        return [ask for round in self.rounds for ask in round.asks]

    @property
    def cost(self) -> Cost:
        return total_cost(each.cost for round in self.rounds for each in round.invocations)


def total_cost(costs: Iterable[Cost]) -> Cost:
    return reduce(Cost.plus, costs, Cost())
