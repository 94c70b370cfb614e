"""A council as its page shows it."""

import re

from markupsafe import Markup

from agister.common.errors import AgisterError
from agister.common.secrets.json_redactor import Scrubber
from agister.common.text import printable
from agister.deliverables.formats import export, require_format
from agister.deliverables.parse_markdown import reference_of
from agister.operations.control import holds_on
from agister.record.citations import all_citations, citations_at
from agister.record.council import FORMATS, PHASES, Council, Helper, Member, Source
from agister.record.fold.tree import StepNode, Tree
from agister.record.model import LIVE, Record, council_to_follow

_MAX_DOCUMENT = 200_000
_HEADING = re.compile(r"(</?h)([1-6])>")


class MemberView:
    def __init__(
        self, council: Council, member: Member, call: StepNode | None, held: list[str] | None
    ) -> None:
        """`call` is the member's latest. `held` is None once the council has ended."""
        is_working = held is not None and call is not None and call.ended is None
        step = call.name if call and is_working else f"{council.step}/{member.name}"
        holds = holds_on(held or (), step)
        is_absent = call is not None and call.name in member.absences
        state = "held" if holds else "working" if is_working else "absent" if is_absent else "idle"
        self.member, self.name, self.state, self.holds = member, member.name, state, holds
        self.step = call.name if call else None


class HelperView:
    def __init__(self, council: Council, helper: Helper, held: list[str] | None) -> None:
        """`held` is None once the council has ended."""
        has_ended = helper.status in ("completed", "absent")
        self.helper, self.name, self.is_live = helper, helper.name, not (held is None or has_ended)
        step = helper.step or f"{council.step}/{helper.name}"
        self.holds = holds_on(held or (), step) if self.is_live else []
        self.state = "held" if self.holds else helper.status if self.is_live or has_ended else None
        self.has_false_quotation = any(not each.found for each in citations_at(council, step))


class CouncilView:
    phases = PHASES

    def __init__(self, council: Council, record: Record, tree: Tree, scrubber: Scrubber) -> None:
        called = [each for each in record.councils if each.parent == council.step]
        theirs = tuple(f"{each.step}/" for each in called)  # whose members may have the same names
        inside = [
            node
            for name, node in tree.nodes.items()
            if name.startswith(f"{council.step}/") and not name.startswith(theirs)
        ]
        inside = [node for node in inside if node.agent or not node.children]  # the calls
        calls = {node.name.rpartition("/")[2]: node for node in inside}
        calls |= {node.name.rpartition("/")[2]: node for node in inside if not node.ended}
        own, has_delivered = tree.nodes.get(council.step), council.signed is not None
        self.council = council
        self.is_live = record.status in LIVE and not has_delivered and not (own and own.ended)
        holds = record.held if self.is_live else None
        self.members = [MemberView(council, m, calls.get(m.name), holds) for m in council.members]
        has_document = has_delivered or (bool(council.drafts) and not self.is_live)
        self.document = _as_html(council, scrubber) if has_document else None
        self.formats = [name for name in FORMATS if has_document and _can_export(name)]
        self.helpers = [HelperView(council, helper, holds) for helper in council.helpers]
        self.subcouncils = [CouncilView(each, record, tree, scrubber) for each in called]
        self.citations = all_citations(council)
        self.offers_follow_up = council is council_to_follow(record)

    @staticmethod
    def link_to(source: Source) -> str | None:
        return reference_of(source.reference).link


def _can_export(name: str) -> bool:
    try:
        require_format(name)
    except AgisterError:
        return False
    return True


def _as_html(council: Council, scrubber: Scrubber) -> Markup | None:
    """Return the body of the HTML export, unless it is too long. A member's markup is escaped."""
    whole = printable(export(council, "html", scrubber).decode())
    body = whole.partition("<main>")[2].rpartition("</main>")[0]
    if len(body) > _MAX_DOCUMENT:
        return None
    # Its headings go below the page's own.
    return Markup(_HEADING.sub(lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}>", body))
