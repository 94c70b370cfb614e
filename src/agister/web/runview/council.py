"""A council as its page shows it."""

import re
from typing import NamedTuple

from markupsafe import Markup

from agister.common.errors import AgisterError
from agister.common.scrubbing import Scrubber
from agister.common.text import printable
from agister.deliverables import export, require_format
from agister.operations.control import holds_on
from agister.record.council import FORMATS, PHASES, Council, Member
from agister.record.fold.tree import Node, Tree
from agister.record.model import LIVE, Record

_MAX_DOCUMENT = 200_000
_HEADING = re.compile(r"(</?h)([1-6])>")


class MemberView(NamedTuple):
    member: Member
    state: str  # held, working, absent or idle
    step: str | None  # its latest call
    holds: list[str]


class CouncilView(NamedTuple):
    council: Council
    phases: tuple[str, ...]
    is_live: bool
    members: list[MemberView]
    document: Markup | None  # None until it has delivered, or if it is too long for a page
    formats: list[str]


def council_views(record: Record, tree: Tree, scrubber: Scrubber, step: str) -> list[CouncilView]:
    """Return the council of the chosen step, or all of them if no step is chosen."""
    shown = (each for each in record.councils if step in ("", each.step))
    return [_council_view(council, record, tree, scrubber) for council in shown]


def _council_view(council: Council, record: Record, tree: Tree, scrubber: Scrubber) -> CouncilView:
    inside = [node for name, node in tree.nodes.items() if name.startswith(f"{council.step}/")]
    calls = {node.name.rpartition("/")[2]: node for node in inside if not node.children}
    calls |= {n.name.rpartition("/")[2]: n for n in inside if not (n.children or n.ended)}
    own = tree.nodes.get(council.step)
    is_live = record.status in LIVE and council.signed is None and not (own and own.ended)
    holds = record.held if is_live else None
    members = [
        _member_view(council, member, calls.get(member.name), holds) for member in council.members
    ]
    if council.signed is None:
        return CouncilView(council, PHASES, is_live, members, None, [])
    document = _as_html(council, scrubber)
    return CouncilView(council, PHASES, False, members, document, [*filter(_can_export, FORMATS)])


def _member_view(
    council: Council, member: Member, call: Node | None, held: list[str] | None
) -> MemberView:
    """Describe a member. `held` is None once the council has ended."""
    is_working = held is not None and call is not None and call.ended is None
    step = call.name if call and is_working else f"{council.step}/{member.name}"
    holds = holds_on(held or (), step)
    is_absent = call is not None and call.name in member.absences
    state = "held" if holds else "working" if is_working else "absent" if is_absent else "idle"
    return MemberView(member, state, call.name if call else None, holds)


def _can_export(name: str) -> bool:
    try:
        require_format(name)
    except AgisterError:
        return False
    return True


def _as_html(council: Council, scrubber: Scrubber) -> Markup | None:
    """Return the body of the HTML export, in which a member's markup is already escaped."""
    whole = printable(export(council, "html", scrubber).decode())
    body = whole.partition("<main>")[2].rpartition("</main>")[0]
    if len(body) > _MAX_DOCUMENT:
        return None
    # Its headings go below the page's own.
    return Markup(_HEADING.sub(lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}>", body))
