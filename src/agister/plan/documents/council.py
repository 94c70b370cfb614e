"""Check a council's document, and the question that a council is asked."""

from agister.common.text import is_blank
from agister.plan.council_network import check_network
from agister.plan.council_tools import DEBATE, SILENT_ROLES, unknown_tool
from agister.plan.cursor import Cursor
from agister.plan.documents.node import NODE, NODE_FIX
from agister.plan.sandbox.check import check_sandbox
from agister.settings.files import Ref
from agister.settings.formats import council as councils

# Of the documents that agents wrote. They come after the user's, and are no source of a number.
FOLLOWED_TITLE = "What the council delivered in the run that this one follows up"
OUTCOMES_TITLE = "The outcomes of the steps just before"
MAX_LENGTHS = {"topic": 500, "description": 20_000}
MAX_MEMBERS = 32
DEBATING = ("claim", "challenge", "answer", "stance", "sign")
TASKS = ("plan", "execute", "steer", *DEBATING, "compile", "synthesise", "vote")
REPORT_TASKS = ("outline", "data", "section", "summary", "review", "revise")


def question_fault(field: str, text: str) -> str | None:
    """Say what is wrong with a topic or a description and how to fix it, or return None."""
    limit = MAX_LENGTHS[field]
    if field == "topic" and is_blank(text):
        return f"is empty; say in 1 to {limit} characters what the council is to work on"
    if len(text) > limit:
        rest = "the description" if field == "topic" else "a document"
        fix = f"shorten it, or move the rest to {rest}"
        return f"has {len(text):,} characters, over the limit of {limit:,}; {fix}"
    return None


def debates(member: councils.Member) -> bool:
    return member.role not in SILENT_ROLES


def _check_tools(here: Cursor, patterns: list[str] | None) -> None:
    for index, pattern in enumerate(patterns or ()):
        if fault := unknown_tool(pattern):
            here.at(index).refuse(*fault)


def _check_seat_tools(here: Cursor, member: councils.Member) -> None:
    _check_tools(here, member.tools)
    for index, name in enumerate(member.tools or ()):
        if name in DEBATE and not debates(member):
            message = f"the {member.role} does not debate, so it cannot use {name}"
            here.at(index).refuse(message, "remove the tool, or give the seat another role")


def check_council(top: Cursor) -> None:
    council: councils.Council = top.document.value
    members, rebound = top.at("members"), top.resolver.agents
    if len(council.members) > MAX_MEMBERS:
        members.refuse(f"is over the limit of {MAX_MEMBERS} members", "seat fewer")
    if not any(map(debates, council.members)):
        members.refuse("has no one who can chair", "add a member who is no scribe or overseer")
    names, roles = set(), set()
    for index, member in enumerate(council.members):
        at_name, at_role = members.at(index, "name"), members.at(index, "role")
        if not NODE.fullmatch(member.name):
            at_name.refuse(f"{member.name!r} cannot name a member", NODE_FIX)
        elif member.name in (*TASKS, "council"):  # a message for it would reach every member
            at_name.refuse(f"{member.name!r} names a task of councils", "choose another")
        elif member.name.lower() in names:
            at_name.refuse(f"another member is named {member.name}", "give each its own")
        if member.role in ("chair", "scribe") and member.role in roles:
            at_role.refuse(f"another member is the {member.role}", "keep one")
        if (role := member.role.lower()) != member.role and role in ("chair", "scribe", "overseer"):
            at_role.refuse(f"{member.role!r} would be an ordinary role", f"write {role}")
        _check_seat_tools(members.at(index, "tools"), member)
        names.add(member.name.lower())
        roles.add(member.role)
        chosen = rebound.get(member.name, rebound.get("*", member.agent))
        agent = Ref("agent", chosen.removeprefix("agent:"))
        if members.at(index, "agent").check_exists(agent):
            top.resolution.absorb(top.resolver.resolve(agent)[1], f"member {member.name}")
    check_sandbox(top.at("sandbox"), council.sandbox)
    _check_tools(top.at("guardrails", "approval_required"), council.guardrails.approval_required)
    check_network(top.at("guardrails", "network"), council.guardrails.network)
    top.at("guardrails", "timeout").check_timeout(council.guardrails.timeout)
    for task in (*TASKS, *REPORT_TASKS):
        for kind in ("prompt", "schema"):
            top.load(kind, f"council_{task}")
