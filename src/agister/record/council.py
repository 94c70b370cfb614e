"""A council as a record holds it. These names are the stored format: add, never rename."""

from typing import Any

from msgspec import Struct, field

MODES = ("general", "chat", "research", "coding")
FORMATS = ("md", "txt", "html", "latex", "json", "pdf", "docx")
DEPTHS = ("brief", "standard", "extensive")
PHASES = ("plan", "execute", "deliberate", "converge", "compile", "sign", "deliver")


class Network(Struct, frozen=True, kw_only=True):
    """What the members' web tools may reach."""

    allow_domains: list[str] | None = None  # None is every public host
    allow_private: list[str] = []
    max_bytes: int = 10 * 1024 * 1024


class Guardrails(Struct, frozen=True, kw_only=True):
    """As they apply, once mode, council and run are merged."""

    max_cost_usd: float = 5.0
    timeout: float = 3600.0
    max_calls: int = 80
    max_rounds: int = 2
    max_revisions: int = 2
    max_parallel_agents: int = 8
    debate: bool = True
    inherit_board: bool = True
    max_agents: int = 8  # helpers, in all
    max_live: int = 6  # helpers at work at once
    max_depth: int = 2  # of helpers' helpers, and of sub-councils
    max_subcouncils: int = 2  # in all

    report: bool = False
    depth: str = "extensive"
    max_review_rounds: int = 3
    pass_score: int = 85

    network: Network = field(default_factory=Network)

    knowledge: list[str] = []  # the bases that are linked, and so searched first
    knowledge_bases: list[str] | None = None  # the only ones that may be searched

    approval_required: list[str] = field(default_factory=lambda: ["remote_agent"])


class Member(Struct, kw_only=True):
    name: str
    role: str
    agent: str
    runtime: str
    debates: bool
    absences: list[str] = []  # the steps at which it gave no usable answer


class Task(Struct, kw_only=True):
    """A step of the chair's plan."""

    id: str
    title: str
    assignee: str
    depends_on: list[str] = []
    added: bool = False  # after the first plan
    status: str = "waiting"  # then running, and completed or absent
    step: str | None = None  # of its call


class Note(Struct, kw_only=True):
    member: str
    text: str
    earlier_run: str | None = None  # the run that it was written in, if it is inherited


class Source(Struct, kw_only=True):
    number: int
    reference: str  # a URL, a path or a title, as it was first cited
    # The rest is set only if Agister read the source itself.
    kind: str | None = None  # page, pdf, table, feed, search, market, agent, knowledge or file
    title: str | None = None
    member: str | None = None  # who first read it
    time: str | None = None
    digest: str | None = None  # of the bytes that were read
    text: str | None = None  # the path in the run's folder of its text, which quotations must fit


class Citation(Struct, kw_only=True):
    """A quotation from a source, and whether code found it there."""

    source: int | None  # None if it names no source that was read
    quotation: str
    found: bool
    file: str | None = None  # from the worktree's root, if it cites a file
    problem: str | None = None  # why it was not found
    line: int | None = None  # where it starts, in a file
    before: str = ""  # the words around it, in a source that is no file
    after: str = ""
    member: str | None = None
    step: str | None = None  # of the call that gave it


class Challenge(Struct, kw_only=True):
    id: str
    member: str
    text: str
    answer: str | None = None  # defend, concede or revise
    reply: str | None = None
    open: bool = True  # only its challenger closes it


class Claim(Struct, kw_only=True):
    id: str
    member: str
    text: str
    evidence: str = ""
    sources: list[int] = []
    earlier_texts: list[str] = []  # before each revision
    conceded: bool = False
    challenges: list[Challenge] = []
    stances: dict[str, str] = {}  # by member, on the text as it is now: endorse, oppose or abstain
    status: str = "contested"  # or agreed or rejected
    citations: list[Citation] = []


class Vote(Struct, kw_only=True):
    member: str
    vote: str  # sign, amend, block or absent
    reason: str | None = None


class Draft(Struct, kw_only=True):
    number: int
    writer: str | None  # None if no member wrote it, and Agister assembled it
    text: str
    votes: list[Vote] = []
    signed: bool = False
    citations: list[Citation] = []
    unsourced: list[str] = []  # its numbers that no source holds, as they are written


class Acknowledgement(Struct, kw_only=True):
    member: str
    message: int  # which of the run's messages, from 1
    text: str


class Helper(Struct, kw_only=True):
    """An agent that a member started. It never takes a stance or signs."""

    name: str
    role: str
    instructions: str
    parent: str  # the member or helper that started it
    depth: int = 1
    status: str = "waiting"  # then running, and completed or absent
    step: str | None = None  # of its call
    result: str | None = None
    tools: list[str] = []


class Dataset(Struct, kw_only=True):
    """Figures that a member collected, for a report's tables and charts."""

    id: str
    member: str
    title: str
    columns: list[str]
    rows: list[list[str | float | None]]
    sources: list[int] = []
    unsourced: list[str] = []  # its numbers that none of those sources holds


class ReportRound(Struct, kw_only=True):
    """One version of a report, as it was scored. Scores are from 0 to 100."""

    number: int
    score: float
    validator: float  # code's part of the score
    reviewer: str | None = None  # None if nobody reviewed it
    reviewer_score: float | None = None
    words: int = 0
    errors: list[str] = []
    warnings: list[str] = []
    comments: list[str] = []  # the reviewer's
    passed: bool = False
    rolled_back: bool = False


class Report(Struct, kw_only=True):
    """How a report was made. Its text is the council's last draft."""

    sections: list[str] = []  # their titles
    rounds: list[ReportRound] = []
    score: float | None = None  # of the version that was kept
    passed: bool = False
    fallbacks: list[str] = []  # a sentence for each stage that was not done as planned
    afforded: dict[str, int] = {}  # the calls that each stage could have; a resume keeps them


class Answer(Struct, kw_only=True):
    """A reply to a challenge, made as a move."""

    challenge: str
    answer: str  # defend, concede or revise
    reply: str = ""
    text: str | None = None  # the claim's new text, if it has one


class Memory(Struct, kw_only=True):
    """A note that a member wrote for later runs."""

    member: str
    text: str
    shared: bool = False  # with the repository's other councils
    files: dict[str, str] = {}  # the digest of each file that it is about


class LinkedBase(Struct, kw_only=True):
    """A knowledge base that is searched first, as it was when the council was seated."""

    name: str
    documents: int
    digest: str


class Additions(Struct, kw_only=True, omit_defaults=True):
    """What a move puts on the council's record."""

    notes: list[Note] = []
    sources: list[Source] = []
    claims: list[Claim] = []
    challenges: dict[str, Challenge] = {}  # by the id of the claim
    answers: list[Answer] = []
    tasks: list[Task] = []
    helpers: list[Helper] = []
    datasets: list[Dataset] = []
    memories: list[Memory] = []


class Move(Struct, kw_only=True):
    """One use of a tool, over MCP or in an answer."""

    number: int  # in the order that they were made; a resume keeps it
    call: str  # the step of the call that made it
    member: str
    tool: str
    arguments: dict[str, Any]
    result: Any = None
    refused: str | None = None  # why, if it was
    adds: Additions = field(default_factory=Additions)


class Council(Struct, kw_only=True):
    step: str
    name: str | None  # None if it was put together for this run alone
    topic: str
    mode: str
    guardrails: Guardrails
    members: list[Member]
    chair: str
    devils_advocate: str | None = None  # the user is told, and so is that member, but no other
    phase: str = "plan"
    rounds: int = 0
    tasks: list[Task] = []
    notes: list[Note] = []
    claims: list[Claim] = []
    sources: list[Source] = []
    drafts: list[Draft] = []
    acknowledgements: list[Acknowledgement] = []
    signed: bool | None = None  # None until it has delivered
    procedure: int = 1  # 2 has tools, checked citations and reports
    report: Report | None = None
    parent: str | None = None  # of a sub-council: the step of the council that called it
    linked: list[LinkedBase] = []
    memories: list[Memory] = []
    helpers: list[Helper] = []
    datasets: list[Dataset] = []
    citations: list[Citation] = []  # in answers, apart from those of claims
