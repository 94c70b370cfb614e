"""A sealed plan, and the receipt of an attempt.

These names are the stored format: add fields, never rename them.
"""

from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from agister.common.files import digest, hex_of
from agister.plan.sandbox.rules import Stated, combined
from agister.record.model import Cost
from agister.settings.formats.sandbox import SandboxSettings

PLAN_SCHEMA = "agister.experiment_plan.v1"
RECEIPT_SCHEMA = "agister.experiment_receipt.v1"

# A `fault` is the provider's or Agister's, so it says nothing about the variant.
Outcome = Literal["passed", "failed", "fault"]


def digest_of(value: object) -> str:
    """Digest a stored value. Its structs omit defaults, so a new field changes no old digest."""
    return digest(msgspec.json.encode(value, order="sorted"))


class FrozenFile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A file whose bytes the bundle holds. Those of a link are its target."""

    digest: str
    kind: str = "file"  # file, executable or link


Files = dict[str, FrozenFile]  # by relative path


class FrozenSandbox(SandboxSettings, frozen=True, kw_only=True, omit_defaults=True):
    """A sandbox, stored without its defaults."""


def frozen_sandbox(stated: Stated) -> FrozenSandbox | None:
    settings = combined(stated)
    return FrozenSandbox(**msgspec.structs.asdict(settings)) if settings else None


class FrozenGrader(Struct, frozen=True, kw_only=True, omit_defaults=True):
    command: str
    timeout: float
    files: Files = {}
    restore: list[str] = []  # patterns of the paths that are put back, besides the usual ones
    keep: list[str] = []  # patterns of those that are not, after all
    tests: list[str] = []  # each must be reported as passed


class FrozenTask(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    tree: str  # the digest of the blob that lists its `Files`
    grader: FrozenGrader
    text: dict[str, str] = {}
    params: dict[str, Any] = {}
    setup: str | None = None
    setup_sandbox: FrozenSandbox | None = None
    setup_timeout: float | None = None
    outputs: list[str] = []
    checks: dict[str, str] = {}
    pinned: dict[str, str] = {}  # digests of a layer's scripts that it names by absolute paths


class FrozenVariant(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    workflow: str | None = None
    command: str | None = None
    settings: Files = {}  # all that it reads of any layer
    pinned: dict[str, str] = {}  # as a task's
    agents: dict[str, str] = {}
    models: dict[str, str] = {}
    params: dict[str, Any] = {}
    sandbox: FrozenSandbox | None = None  # None: never in one
    needs_sandbox: bool = False  # refused, and not run bare, where none works
    timeout: float | None = None
    max_cost_usd: float | None = None


class Sealed(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that a plan's digest covers. It names no path of the machine and no time."""

    schema: str
    name: str
    tasks: list[FrozenTask]
    variants: list[FrozenVariant]
    repeats: int


class Origin(Struct, frozen=True, kw_only=True):
    """Where and when a plan was prepared."""

    repository: str  # the worktree's root
    created: str
    agister: str  # its version
    originals: dict[str, str] = {}  # the digest of each file that was read, by its path
    kinds: dict[str, str] = {}  # of those that are executables or links
    bases: dict[str, str] = {}  # commits, by task
    solutions: dict[str, str] = {}  # the same
    trees: dict[str, str] = {}  # each base as it was frozen, settings and all, by commit


class ExperimentPlan(Struct, frozen=True, kw_only=True):
    digest: str  # of `sealed`
    sealed: Sealed
    origin: Origin


class Slot(Struct, frozen=True, kw_only=True):
    """One task, by one variant, in one repeat. It is tried again only after a fault."""

    task: FrozenTask
    variant: FrozenVariant
    repeat: int  # from 1
    series: str = ""  # a durable task's attempt; empty for `experiment run`

    @property
    def key(self) -> str:
        """The same in every plan that has this task and variant, so their attempts carry over."""
        return hex_of(digest_of([self.task, self.variant, self.repeat, self.series]))[:16]


def slots_of(sealed: Sealed, series: str = "") -> list[Slot]:
    """List the slots so that an experiment which stops early has compared like with like."""
    return [
        Slot(task=task, variant=variant, repeat=repeat, series=series)
        for repeat in range(1, sealed.repeats + 1)
        for task in sealed.tasks
        for variant in sealed.variants
    ]


class CheckResult(Struct, frozen=True, kw_only=True):
    name: str  # `grader`, or one of the task's checks
    command: str
    passed: bool
    exit_code: int | None
    log: str  # its path in the attempt's folder
    timed_out: bool = False
    cannot_start: str | None = None  # why, if a program or a module that it needs is missing


class Grade(Struct, frozen=True, kw_only=True):
    outcome: str  # an `Outcome`
    reason: str | None = None  # why it did not pass
    checks: list[CheckResult] = []
    outputs: Files = {}
    restored: list[str] = []  # tests and configuration that the attempt had changed


class Receipt(Struct, frozen=True, kw_only=True):
    """Binds an attempt's plan, command, outputs and grade."""

    schema: str
    plan: str  # the digest of the plan that it was made under
    slot: str  # its key
    task: str
    variant: str
    repeat: int
    series: str = ""
    number: int  # from 1; above that only after a fault
    runs: list[str] = []  # ids: the first run, then its resumes
    command: dict[str, Any] = {}  # what was asked of the engine
    status: str | None = None  # of the last run
    error_class: str | None = None
    grade: Grade
    spent: Cost = field(default_factory=Cost)
    cost: Cost = field(default_factory=Cost)  # as if alone: with the steps that it shared
    seconds: float | None = None  # the same
    shared_calls: int = 0
    within_reach: str | None = None  # why the answer was; None if a sandbox hid it
    versions: dict[str, str] = {}  # of the agents' CLIs, by runtime
    ended: str
    files: dict[str, str] = {}  # the digest of every other file in the attempt's folder
    digest: str = ""  # of all the rest
