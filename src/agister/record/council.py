"""A council as a record holds it. These names are the stored format: add, never rename."""

from msgspec import Struct

MODES = ("general", "chat", "research", "coding")
FORMATS = ("md", "txt", "html", "latex", "json", "pdf", "docx")
PHASES = ("plan", "execute", "deliberate", "converge", "compile", "sign", "deliver")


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


class Acknowledgement(Struct, kw_only=True):
    member: str
    message: int  # which of the run's messages, from 1
    text: str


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
