"""The body of a goal's pull request. Comments mark its parts, and an update changes only those."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from markdown_it import MarkdownIt

from agister.common.text import code_span, count
from agister.delivery.forge.address import is_same_project
from agister.delivery.forge.interface import Forge, ForgeError
from agister.delivery.forge.outgoing import MAX_BODY, safe_line, safe_text, safe_title
from agister.delivery.goals.git.attribution import attribution_of
from agister.delivery.goals.git.branch import users_checkout
from agister.delivery.goals.model import Goal, Item, Verdict
from agister.delivery.goals.publishing.template import fill, read_template
from agister.delivery.provenance.attribution import UNKNOWN, Attribution
from agister.record.costs import show_cost

_ROOM = 36_000  # characters for the parts, which leaves some for the template and for people
_LEAST_ROOM = 4_000
_TITLES = {
    "request": "Request",
    "checklist": "Work",
    "check": "Check",
    "verdicts": "Verdicts",
    "provenance": "Provenance",
}


def is_about(body: str, goal: Goal) -> bool:
    return f"<!-- agister {goal.goal_id} " in body


class Description:
    def __init__(
        self,
        goal: Goal,
        home: Path,
        forge: Forge,
        base: str,
        called_out: Mapping[str, list[str]],
    ) -> None:
        self._goal, self._base, self._called_out = goal, base, called_out
        self._project, self._attribution = forge.project, attribution_of(goal, home)
        self._login = forge.login() if self._attribution else ""
        self._roots = _roots(goal, home)
        self.title = safe_title(goal.title, roots=self._roots)
        self.problem: str | None = None  # why the template was left out

    def new(self) -> str:
        template, self.problem = read_template(self._goal, self._base, self._project.kind)
        return self.updated(fill(template, {n: self._marked(n, "") for n in self._parts(_ROOM)}))

    def updated(self, body: str) -> str:
        """Rewrite the parts where they are, add those that are missing, and keep all else."""
        room = min(_ROOM, MAX_BODY - _LEAST_ROOM - len(self._pattern(r"\w+").sub("", body)))
        if room < _LEAST_ROOM:
            cause = f"the pull request's body has no room left for goal {self._goal.goal_id}"
            raise ForgeError(cause, "shorten what was added to it")
        parts = self._parts(room)
        body = self._pattern("notice").sub("", body).strip()
        for name, text in parts.items():
            marked = self._marked(name, text)
            if found := self._pattern(name).search(body):
                body = body[: found.start()] + marked + body[found.end() :]
            else:
                title = f"## {_TITLES[name]}\n\n" if name in _TITLES else ""
                body += f"\n\n{title}{marked}"
        notice = self._notice(room // 10)
        return f"{self._marked('notice', notice) if notice else ''}\n\n{body.strip()}".strip()

    def _marked(self, name: str, text: str) -> str:
        mark = f"agister {self._goal.goal_id} {name}"
        return f"<!-- {mark} -->\n\n{text}\n\n<!-- /{mark} -->"

    def _pattern(self, name: str) -> re.Pattern[str]:
        """If a person has deleted a closing mark, what follows the opening one is theirs."""
        mark = f"agister {self._goal.goal_id}"
        inside = rf"(?:(?!<!-- {mark} ).)*?"
        return re.compile(rf"<!-- {mark} ({name}) -->{inside}<!-- /{mark} \1 -->", re.DOTALL)

    def _parts(self, room: int) -> dict[str, str]:
        goal = self._goal
        checks = [each for each in goal.round.verdicts if each.source == "verify"]
        judged = [each for each in goal.round.verdicts if each.source != "verify"]
        parts = {
            "request": safe_text(self._request(), room * 4 // 10, self._roots),
            "issue": self._issue(),
            "checklist": _within(self._checklist(), room * 2 // 10) or "No checklist was made.",
            "check": _within(map(self._verdict, checks), room // 10),
            "verdicts": _within(map(self._verdict, judged), room * 2 // 10) or "No judge is bound.",
            "provenance": self._provenance(self._attribution, room // 10),
            "cost": f"Agister goal `{goal.goal_id}`, judged at {goal.round.commit}."
            f" {count(len(goal.rounds), 'round')}, {show_cost(goal.cost)}.",
        }
        return {name: text for name, text in parts.items() if text}

    def _request(self) -> str:
        """Of an issue, take its quoted title and text, if those who read this can read them."""
        request, issue = self._goal.request, self._goal.issue
        if issue is None:
            return request
        if issue.is_confidential or not is_same_project(issue.project, self._project):
            return "See the issue."
        tokens = MarkdownIt("commonmark").parse(request)
        return next((token.content for token in tokens if token.type == "fence"), request)

    def _issue(self) -> str:
        if (issue := self._goal.issue) is None:
            return ""
        if is_same_project(issue.project, self._project):
            return f"Fixes #{issue.number}"
        return f"For {safe_line(issue.url, 500)}"  # its number means another issue here

    def _checklist(self) -> Iterator[str]:
        """List the items of every round. The last account of an item counts."""
        items = {item.text: item for round in self._goal.rounds for item in round.checklist}
        return map(self._item, items.values())

    def _item(self, item: Item) -> str:
        line = f"- [{'x' if item.outcome == 'done' else ' '}] {self._line(item.text, 300)}"
        if item.outcome == "skipped":
            line += " (skipped)"
        return f"{line}<br>Evidence: {self._line(item.evidence, 300)}" if item.evidence else line

    def _verdict(self, verdict: Verdict) -> str:
        summary = self._line(verdict.summary, 600)
        if verdict.source == "verify":
            return f"{summary} in a new checkout of {(verdict.commit or '')[:12]}."
        outcome = "passed" if verdict.passed else "failed"
        return f"- {self._code(verdict.source)} {outcome}: {summary}".removesuffix(": ")

    def _provenance(self, by: Attribution | None, limit: int) -> str:
        if by is None:
            return ""
        operator = f"{self._line(by.operator.name, 100)}, published as {self._code(self._login)}"
        agents = (
            f"- Agent: {self._code(each.agent)}, on {self._code(each.runtime_with_version)}."
            f" Model: {self._code(each.model) if each.model else UNKNOWN}"
            for each in by.writers
        )
        runs = _within(map(self._code, by.runs), limit // 4, ", ")
        lines = [f"- Operator: {operator}", _within(agents, limit // 2), runs and f"- Runs: {runs}"]
        return "\n".join(filter(None, lines))

    def _notice(self, limit: int) -> str:
        if not self._called_out:
            return ""
        lines = ["> [!WARNING]", "> Read these first: they can run code, steer agents or act here."]
        for kind, names in self._called_out.items():
            lines.append(f"> - {kind}: {_within(map(self._code, names), limit // 5, ', ')}")
        return "\n".join(lines)

    def _line(self, text: str, limit: int) -> str:
        return safe_line(text, limit, self._roots)

    def _code(self, text: str) -> str:
        return code_span(safe_title(text, 200, self._roots))


def _within(entries: Iterable[str], limit: int, between: str = "\n") -> str:
    """Join as many as fit, and say how many did not."""
    shown, left = [], list(entries)
    while left and (limit := limit - len(left[0]) - len(between)) >= 0:
        shown.append(left.pop(0))
    more = f"{'- ' if between.isspace() else ''}and {len(left):,} more"
    return between.join([*shown, *([more] if left else [])])


def _roots(goal: Goal, home: Path) -> list[Path | str]:
    """List the folders of this machine that an agent's or a check's words may name."""
    checkout, check = users_checkout(goal), f"{goal.goal_id}-check"
    roots: list[Path | str] = [home, goal.repository, checkout.root if checkout else goal.directory]
    if goal.worktree:
        roots += [goal.root, goal.root.with_name(check)]
    return [*roots, Path(tempfile.gettempdir(), f"agister-{check}")]
