"""What a caller asks for. These names are the stored format: add fields, never rename them."""

from typing import Any

from msgspec import Struct, field


class Exec(Struct, kw_only=True):
    """The command of `agister exec`, as far as it is kept."""

    program: str
    argv_digest: str
    argv: list[str] | None = None  # only if that was asked for
    env: list[str] = []  # the names
    permission_level: str = "standard"
    confirmed: bool = False
    provider: str | None = None
    provider_type: str | None = None  # this and the next are from the provider's settings
    provider_capability: dict[str, Any] = {}
    model: str | None = None
    protocol_adapters: list[str] = []
    capabilities: list[str] = []
    raw_output: bool = False  # its logs are not redacted


class Interactive(Struct, kw_only=True):
    """The session of `agister runs open` or `agister chat`."""

    opens: str | None = None  # the run whose call it goes on from
    step: str | None = None  # that call
    goal: str | None = None  # the goal that a chat is about
    plan: bool = False


class FixOf(Struct, kw_only=True):
    """What `agister runs fix` found to go on from."""

    review: str
    implementer: str | None = None  # a run
    step: str | None = None  # the call of that run whose session is to go on
    warnings: list[str] = []


class PinnedImage(Struct, frozen=True, kw_only=True):
    """An image that a goal or the gate keeps for its runs."""

    name: str  # the path or URL by which the request links to it
    path: str
    digest: str


class ReviewedPullRequest(Struct, kw_only=True):
    """The pull request of `run --pr`, as it was when it was fetched."""

    forge: str  # github or gitlab
    host: str
    project: str
    number: int
    url: str
    description: str  # its title and text, quoted as data
    head: str
    base: str  # the branch that it is for
    base_commit: str  # that branch's tip
    merge_base: str  # where its diff starts
    commit: str  # what the fork has: `head`, with the base's configuration
    left_out: list[str] = []  # files that it changes, and that `commit` has otherwise
    written: list[str] = []  # files to which it adds lines or bytes


class Apart(Struct, frozen=True, kw_only=True):
    """What an experiment's attempt is kept from. A sandbox hides it all."""

    checkouts: list[str] = []  # variables that lead into these are led into the worktree
    hidden: list[str] = []


class A2aCall(Struct, frozen=True, kw_only=True):
    """The A2A request that started or steered a run."""

    peer: str  # the token that it came with
    method: str
    message_id: str | None = None


class Request(Struct, kw_only=True):
    """Everything that the caller asked for."""

    workflow: str
    params: dict[str, Any] = {}
    text_params: list[str] = []  # params that hold a file's text instead of its path
    cwd: str = ""
    dir: str | None = None
    timeout: float | None = None
    max_cost_usd: float | None = None
    allow_dirty: bool = False
    wait: bool = False
    worktree: bool = False  # work in a fork, and leave the worktree as it is
    sandbox: bool = False  # run every agent, command and check in one
    sandbox_settings: dict[str, Any] = {}  # fields of `SandboxSettings`, added to every step's
    apart: Apart | None = None
    agents: dict[str, str] = {}  # by node; "*" is every node
    models: dict[str, str] = {}  # the same
    fail_if: str | None = None
    settings_from: str | None = None
    continue_run: str | None = field(default=None, name="continue")
    goal: str | None = None
    answers: str | None = None
    reuse: str | None = None  # a run's id, or the path of an exported one
    inherited_params: list[str] = []  # those that came from that run
    shares: list[str] | None = None  # of an experiment's attempt: runs whose calls it may take
    unattended: bool = False  # nobody can answer, so each approval is rejected at once
    rewind: bool = False
    dry_run: bool = False
    resume: str | None = None
    accept_changes: bool = False  # `runs resume --allow-dirty`
    replaced_limits: list[str] = []  # given to `runs resume`, in place of the workflow's own
    label: str | None = None
    tags: list[str] = []
    metadata: dict[str, str] = {}
    exec: Exec | None = None
    fix: FixOf | None = None
    pull_request: ReviewedPullRequest | None = None  # the run's fork holds this, not the worktree
    full_review: bool = False  # a commit or merge rests on it: no `omit_generated` or `if_empty`
    interactive: Interactive | None = None
    a2a: A2aCall | None = None
    confined: bool = False  # a param cannot name a file outside the worktree
    named_files: list[str] = []  # but for these, which the run that it repeats was given
    forecast_state: str | None = None  # it is refused unless it starts from this
    image_params: dict[str, str] = {}  # where their image links may lead: anywhere or worktree
    images: list[PinnedImage] = []  # for every call
    documents: dict[str, str] = {}  # settings that a caller generated, by path: the nearest layer
    settings_dir: str | None = None  # read the layers of this directory, and not the worktree's
    frozen_settings: str | None = None  # read only this folder, which an experiment froze
    agent_subpath: str | None = None  # where in the worktree agents start
    guards_since: str | None = None  # guards take all work since this commit for the writer's
    env: dict[str, str] = {}  # variables for the programs in the worktree, but not in its forks
    guardrails: dict[str, Any] = {}  # fields of `Guardrails`, over those of every council
    follows: str | None = None  # the run that this council follows up
    outputs: list[str] = []  # the formats that a council delivers besides md
