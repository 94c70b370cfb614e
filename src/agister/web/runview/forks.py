"""What the page shows of forks: the tries of a `best_of`, and results that wait to be applied."""

from pathlib import Path
from typing import NamedTuple

from agister.record.fold.tree import StepNode, Tree
from agister.record.model import LIVE, RUN_FORK, Fork, Record, fork_named
from agister.reports.cards.commands import Commands
from agister.reports.files import setup_logs
from agister.reports.tries import Contest, TryReport, apply_words, contests_of, why
from agister.web.runview.timeline import Timeline

_MAX_CONTESTS, _MAX_TRIES = 3, 24


class TryCard(NamedTuple):
    report: TryReport
    why: str
    seconds: float
    command: str | None  # that takes it in place of the winner


class ContestView(NamedTuple):
    contest: Contest
    status: str
    cards: list[TryCard]
    left_out: int


class ForkView(NamedTuple):
    fork: Fork
    is_on_disk: bool
    command: str | None  # that applies its result
    is_refused: bool  # its adoption failed


def best_ofs_shown(tree: Tree, chosen: StepNode | None) -> list[StepNode]:
    """Return the chosen step if it is a `best_of`, or for the whole run the latest of them."""
    begun = [node for node in tree.best_ofs if node.children and chosen in (None, node)]
    return begun[-_MAX_CONTESTS:]


def entry_of(chosen: StepNode | None) -> StepNode | None:
    """Return the step or item whose fork the chosen step has, or adopts."""
    if chosen and chosen.kind == "adopt":
        chosen = chosen.parent
    return chosen if chosen and chosen.fork else None


class ForksView:
    def __init__(
        self,
        record: Record,
        tree: Tree,
        chosen: StepNode | None,
        timeline: Timeline,
        commands: Commands | None,
    ) -> None:
        """Without `commands`, as in a replay, none is offered."""
        self._record, self._tree, self._timeline = record, tree, timeline
        self._commands = None if record.status in LIVE or record.redacted else commands
        shown = {node.name for node in best_ofs_shown(tree, chosen)}
        self.contests = [self._contest(c) for c in contests_of(record) if c.step in shown]
        self.earlier = 0 if chosen else sum(bool(n.children) for n in tree.best_ofs) - len(shown)
        self.of_run = self._fork(RUN_FORK)
        own = chosen.name if chosen else None
        self.setup_logs = [log.artifact for log in setup_logs(record) if log.step == own]
        entry = entry_of(chosen)
        self.of_step = self._fork(entry.name) if entry else None

    def _contest(self, contest: Contest) -> ContestView:
        first = sorted(contest.tries, key=lambda report: report.verdict != "won")[:_MAX_TRIES]
        names = {report.step for report in first}
        cards = [self._card(report, contest) for report in contest.tries if report.step in names]
        status = self._timeline.row(self._tree.nodes[contest.step]).status
        return ContestView(contest, status, cards, len(contest.tries) - len(cards))

    def _card(self, report: TryReport, contest: Contest) -> TryCard:
        seconds = report.spend.seconds
        for call in report.calls:
            if call.status == "running":
                seconds += self._timeline.row(self._tree.nodes[call.step]).bar.seconds
        winner = contest.selection and contest.selection.winner
        is_other = not winner or winner not in (report.step, report.same_as)
        command = self._command(report.step) if is_other else None
        return TryCard(report, why(report, contest.selection), seconds, command)

    def _fork(self, name: str) -> ForkView | None:
        if (fork := fork_named(self._record, name)) is None:
            return None
        inside = self._tree.nodes[name].children if name != RUN_FORK else []
        is_refused = any(node.kind == "adopt" and node.status == "failed" for node in inside)
        command = self._command(name) if name == RUN_FORK else None
        return ForkView(fork, Path(fork.path).is_dir(), command, is_refused)

    def _command(self, name: str) -> str | None:
        words = apply_words(self._record, name)
        return self._commands.apply(*words) if self._commands and words is not None else None
