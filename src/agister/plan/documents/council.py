"""Check a council's document, and the question that a council is asked."""

from agister.common.text import is_blank
from agister.plan.documents.node import NODE, NODE_FIX
from agister.plan.documents.process import check_ceiling
from agister.plan.resolution import DocumentResolver, Resolution
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats import council as councils
from agister.settings.parse.nodes import Path

LONGEST = {"topic": 500, "description": 20_000}
MOST_MEMBERS = 32
DEBATING = ("claim", "challenge", "answer", "stance", "sign")
TASKS = ("plan", "execute", "steer", *DEBATING, "compile", "synthesise", "vote")


def question_fault(field: str, text: str) -> str | None:
    """Say what is wrong with a topic or a description and how to fix it, or return None."""
    limit = LONGEST[field]
    if field == "topic" and is_blank(text):
        return f"is empty; say in 1 to {limit} characters what the council is to work on"
    if len(text) > limit:
        rest = "the description" if field == "topic" else "a document"
        fix = f"shorten it, or move the rest to {rest}"
        return f"has {len(text):,} characters, over the limit of {limit:,}; {fix}"
    return None


def debates(member: councils.Member) -> bool:
    return member.role not in ("scribe", "overseer")


def check_council(resolver: DocumentResolver, resolution: Resolution, document: Document) -> None:
    council: councils.Council = document.value

    def refuse(path: Path, message: str, fix: str) -> None:
        resolution.refuse_at(document, ("members", *path), message, fix)

    if len(council.members) > MOST_MEMBERS:
        refuse((), f"is over the limit of {MOST_MEMBERS} members", "seat fewer")
    if not any(map(debates, council.members)):
        refuse((), "has no one who can chair", "add a member who is no scribe or overseer")
    names, roles = set(), set()
    for index, member in enumerate(council.members):
        if not NODE.fullmatch(member.name):
            refuse((index, "name"), f"{member.name!r} cannot name a member", NODE_FIX)
        elif member.name in (*TASKS, "council"):  # a message for it would reach every member
            refuse((index, "name"), f"{member.name!r} names a task of councils", "choose another")
        elif member.name.lower() in names:
            refuse((index, "name"), f"another member is named {member.name}", "give each its own")
        if member.role in ("chair", "scribe") and member.role in roles:
            refuse((index, "role"), f"another member is the {member.role}", "keep one")
        if (role := member.role.lower()) != member.role and role in ("chair", "scribe", "overseer"):
            refuse((index, "role"), f"{member.role!r} would be an ordinary role", f"write {role}")
        names.add(member.name.lower())
        roles.add(member.role)
        chosen = resolver.agents.get(member.name, resolver.agents.get("*", member.agent))
        agent = Ref("agent", chosen.removeprefix("agent:"))
        if resolution.exists(agent, document, ("members", index, "agent")):
            resolution.absorb(resolver.resolve(agent)[1], f"member {member.name}")
    timeout = council.guardrails.timeout
    check_ceiling(resolution, document, ("guardrails", "timeout"), timeout, resolver.service)
    for task in TASKS:
        for kind in ("prompt", "schema"):
            resolution.named(kind, f"council_{task}", document, ())
