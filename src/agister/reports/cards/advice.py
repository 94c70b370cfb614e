"""What to do about a run, by its status and its error's class."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agister.common.durations import parse_duration, show_duration
from agister.record.index.entries import Filter, entry_of
from agister.record.index.query import find_runs
from agister.record.model import LIVE, Spend, spend_of
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.cards.commands import Commands, agister, option
from agister.reports.cards.model import Suggestion
from agister.reports.files import changes_of, logs_of

_MOST_APPROVALS = 3
Steps = Iterator[Suggestion]


class Advice(NamedTuple):
    words: str
    steps: list[Suggestion]


def advise(run: RunFolder, store: Store) -> Advice:
    words, steps = _Adviser(run, store).advice()
    return Advice(words, [step for step in steps if step.command])


class _Adviser:
    def __init__(self, run: RunFolder, store: Store) -> None:
        self.record, self.home, self.to = run.record, store.home, Commands(run, store)
        error = run.record.result.error
        self.kind, self.said = (error.kind, error.message) if error else ("", "")
        self.step = error.step if error else None

    def advice(self) -> Advice:
        record = self.record
        if self.to.is_exported:
            return Advice("This is an exported copy, which cannot be resumed.", [*self.exported()])
        if record.status in LIVE:
            state = "is paused, and waits for you" if record.status == "paused" else "is going on"
            return Advice(f"The run {state}.", [*self.live()])
        if record.request.exec:
            words = "This is a recorded command. To repeat it, type it again."
            return Advice(words, [*self.look(), *self.patch(), self.show()])
        if later := self.successor():
            command = agister(self.home, "runs", "next", later)
            return Advice("The run was resumed already.", [Suggestion("Go on from there", command)])
        if not Path(self.to.directory).is_dir():
            words = "The directory that the run worked in is gone."
            return Advice(words, [*self.look(), *self.patch(), *self.elsewhere(), self.show()])
        if record.status == "completed":
            return Advice("The run completed.", [*self.completed()])
        words, steps = BY_CLASS.get(self.kind, ("The run did not complete.", _Adviser.mend))
        return Advice(words, [*self.look(), *steps(self)])

    def successor(self) -> str | None:
        linked = find_runs(Store(self.home), Filter(linked_to=[self.to.name])).entries
        resumes = (e for e in linked if e.links.get("resumed_from") == self.to.name)
        return next((entry.run_id for entry in resumes if entry.status != "refused"), None)

    def show(self) -> Suggestion:
        return Suggestion("Read the whole record", self.to.runs("show"))

    def look(self) -> Steps:
        if logs_of(self.record, self.step):
            yield Suggestion("Read the logs", self.to.runs("logs", *option("--step", self.step)))

    def patch(self) -> Steps:
        if changes_of(self.record):
            yield Suggestion("See what it changed", self.to.runs("patch"))

    def go_on(self, when: str, *flags: str) -> Suggestion:
        """A refused run has nothing to resume."""
        if self.record.status == "refused":
            return Suggestion(f"{when}, run it again", self.to.again(*flags))
        return Suggestion(f"{when}, resume", self.to.runs("resume", *flags))

    def exported(self) -> Steps:
        yield Suggestion("Check that it is whole", self.to.runs("verify"))
        yield from (*self.look(), *self.patch(), *self.elsewhere())
        if (self.home / "runs" / (name := Path(self.to.name).name)).is_dir():
            yield Suggestion("Go on from the original", agister(self.home, "runs", "next", name))

    def elsewhere(self) -> Steps:
        record = self.record
        if record.calls and not (record.request.exec or record.redacted or record.status in LIVE):
            words = ("run", "--reuse", self.to.name)
            why = "In a clone at the run's commit, see what can be reused"
            yield Suggestion(why, agister(self.home, *words, "--dry-run"))
            yield Suggestion("Then run it there", agister(self.home, *words))

    def live(self) -> Steps:
        for approval in entry_of(self.record, self.to.name).waiting[:_MOST_APPROVALS]:
            step = option("--step", approval.step)
            yield Suggestion("Answer the approval with yes", self.to.runs("approve", *step))
            yield Suggestion("Or with no", self.to.runs("reject", *step))
        if self.record.paused or self.record.held:
            yield Suggestion("Let it go on", self.to.runs("resume"))
        yield Suggestion("Follow it to its end", self.to.runs("watch"))
        yield Suggestion("Or stop it; its changes stay", self.to.runs("cancel"))

    def completed(self) -> Steps:
        yield from (*self.patch(), self.show())
        yield Suggestion("After an edit, see what would run again", self.to.reuse("--dry-run"))

    def mend(self) -> Steps:
        yield self.go_on("Once the cause is mended")

    def mend_files(self) -> Steps:
        yield from (*self.patch(), *self.mend())
        if self.record.status != "refused":
            yield self.go_on("If you mended it in the worktree", "--allow-dirty")

    def agent(self) -> Steps:
        yield Suggestion("Check the agents' programs and logins", self.to.here("doctor"))
        yield from self.mend()

    def later(self) -> Steps:
        yield self.go_on("When you are ready")

    def answer(self) -> Steps:
        if any(call.step == self.step and call.turns for call in self.record.calls):
            yield Suggestion("Read what it was asked", self.to.runs("prompt", self.step or ""))
        yield self.go_on("To let it try again")

    def settings(self) -> Steps:
        yield Suggestion("List the problems in the settings", self.to.here("check"))
        yield from self.mend()

    def workflow(self) -> Steps:
        command = self.to.here("workflow", "show", self.record.workflow)
        yield Suggestion("See the workflow, with its params and limits", command)
        yield from self.mend()

    def moved(self) -> Steps:
        yield Suggestion("See the latest commits", self.to.git("log", "--oneline", "-5"))
        yield Suggestion("See the worktree", self.to.git("status", "--short"))
        yield self.go_on("If the change is meant", "--allow-dirty")

    def committed(self) -> Steps:
        """A resumed call stays pinned to the commit that it began on."""
        yield Suggestion("See the latest commits", self.to.git("log", "--oneline", "-5"))
        heads = [call.head for call in self.record.calls if call.step == self.step]
        if heads and heads[-1]:
            undo = self.to.git("reset", "--soft", heads[-1][:12])
            yield Suggestion("Take the commit back, and keep its changes", undo)
            yield self.go_on("After that", "--allow-dirty")
        yield Suggestion("Or keep the commit, and run it again", self.to.again(fresh=True))

    def rejected(self) -> Steps:
        yield from (*self.patch(), self.show())
        if any(approval.decision == "rejected" for approval in self.record.approvals):
            yield self.go_on("To be asked again")
        else:
            yield Suggestion("After an edit, run what it affects", self.to.reuse())

    def storage(self) -> Steps:
        yield Suggestion("Check that home can be written", self.to.here("doctor"))
        yield from self.mend()

    def spent(self) -> Spend:
        return (self.record.carried or Spend()).plus(spend_of(self.record.result))

    def is_the_runs_limit(self) -> bool:
        """The flags of a resume replace only the limits of the run, workflow and councils."""
        return self.said.startswith(("the run ", "the workflow ", "the council "))

    def own_limit(self) -> Steps:
        command = self.to.here("workflow", "show", self.record.workflow)
        yield Suggestion("The limit is a step's own, which no flag replaces; find it", command)
        yield self.go_on("Once it is raised in the settings")

    def timeout(self) -> Steps:
        if not self.is_the_runs_limit():
            yield from self.own_limit()
            return
        limit = self.record.request.timeout or 0
        if found := re.search(r"timeout of (\w[\w.]*);", self.said):
            with suppress(ValueError):
                limit = max(limit, parse_duration(found[1]))
        minutes = math.ceil(2 * max(limit, self.spent().seconds, 1) / 60)
        yield self.go_on("With more time", "--timeout", show_duration(60 * minutes))

    def budget(self) -> Steps:
        if not self.is_the_runs_limit():
            yield from self.own_limit()
            return
        if calls := re.search(r"limit of (\d+) call", self.said):
            yield self.go_on("With twice the calls", "--max-calls", str(2 * int(calls[1])))
            return
        used = max(self.record.request.max_cost_usd or 0, self.spent().cost.known_usd, 0.005)
        yield self.go_on("With twice the money", "--max-cost", f"{math.ceil(used * 200) / 100:.2f}")

    def in_use(self) -> Steps:
        live = ("runs", "list", "--status", "running", "--status", "paused")
        command = agister(self.home, *live, *option("--repository", self.to.directory))
        yield Suggestion("See this home's live runs there", command)
        yield self.go_on("To queue for the worktree", "--wait")

    def worktree(self) -> Steps:
        yield Suggestion("See the worktree", self.to.git("status", "--short", "--branch"))
        yield from self.mend()
        if "--allow-dirty" in self.said:
            yield self.go_on("If the changes are meant", "--allow-dirty")

    def reuse(self) -> Steps:
        if "pass --rewind" in self.said:
            why = "Drop the later steps' changes, after a patch of them is saved"
            yield Suggestion(why, self.to.again("--rewind"))
        yield from self.link()

    def link(self) -> Steps:
        yield Suggestion("See which runs there are", agister(self.home, "runs", "list"))
        yield Suggestion("Run it without the earlier run", self.to.again(fresh=True))

    def lost(self) -> Steps:
        yield Suggestion("See what it left", self.to.git("status", "--short"))
        yield self.go_on("To go on from there")
        yield self.go_on(
            "If you have since changed the worktree or HEAD on purpose", "--allow-dirty"
        )


BY_CLASS: dict[str, tuple[str, Callable[[_Adviser], Steps]]] = {
    "provider": ("The agent failed.", _Adviser.agent),
    "auth": ("The agent is not logged in. Log in with its own program.", _Adviser.agent),
    "capacity": ("The agent stayed at its provider's limit. Give it time.", _Adviser.later),
    "invalid_output": ("The agent gave no valid answer.", _Adviser.answer),
    "verification": ("The work does not pass its verification.", _Adviser.mend_files),
    "committed": ("HEAD moved during a call that pins its revision.", _Adviser.committed),
    "content_changed": ("The files changed while a step read them.", _Adviser.moved),
    "command": ("A command failed.", _Adviser.mend_files),
    "expression": ("An expression could not be evaluated.", _Adviser.settings),
    "exhausted": ("A loop reached its `max`. Raise that in the workflow.", _Adviser.workflow),
    "rejected": ("An approval was refused, or `--fail-if` was met.", _Adviser.rejected),
    "storage": ("The record could not be written. Make room on the disk.", _Adviser.storage),
    "cancelled": ("The run was cancelled.", _Adviser.later),
    "timeout": ("A time limit was reached.", _Adviser.timeout),
    "stale": ("The agent stopped making progress.", _Adviser.answer),
    "budget": ("A limit on cost or calls was reached.", _Adviser.budget),
    "settings": ("The settings have a problem.", _Adviser.settings),
    "input": ("A param or an input file cannot be used.", _Adviser.workflow),
    "in_use": ("Another run holds the worktree.", _Adviser.in_use),
    "worktree": ("The worktree is not as the run needs it.", _Adviser.worktree),
    "runtime": ("The agent's program cannot start.", _Adviser.agent),
    "baseline": ("The verification fails before any work is done.", _Adviser.mend),
    "reuse": ("The earlier run cannot be reused as things stand.", _Adviser.reuse),
    "link": ("A run that it names cannot be linked to.", _Adviser.link),
    "lost": ("The runner died. Its changes are still in the worktree.", _Adviser.lost),
}
