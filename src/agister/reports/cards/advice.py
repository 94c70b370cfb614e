"""What to do about a run, by its status and its error's class."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from agister.record.approvals import naming_flag
from agister.record.errors import details_of, is_providers_limit
from agister.record.index.entries import entry_of
from agister.record.index.query import runs_linked_to
from agister.record.model import (
    LIVE,
    RUN_FORK,
    council_to_follow,
    fork_named,
    stopped_behind_the_worktree,
)
from agister.record.run_folder import RunFolder, readable_runs
from agister.record.store import Store
from agister.reports.cards.commands import Commands, agister, option
from agister.reports.cards.limits import OWN_LIMIT_ADVICE, resume_flags
from agister.reports.cards.model import Suggestion
from agister.reports.files import changes_of, logs_of
from agister.reports.fixes import answer_to, findings_to_fix, fixed_base
from agister.reports.page.findings import review_of
from agister.reports.tries import apply_words

_MAX_APPROVALS = 3
_WITH_MORE = {
    "--timeout": "With more time",
    "--max-calls": "With twice the calls",
    "--max-cost": "With twice the money",
}
Steps = Iterator[Suggestion]


class Advice(NamedTuple):
    words: str
    steps: list[Suggestion]


def advise(run: RunFolder, store: Store) -> Advice:
    words, steps = _Adviser(run, store).advice()
    return Advice(words, [step for step in steps if step.command])


class _Adviser:
    def __init__(self, run: RunFolder, store: Store) -> None:
        self.record, self.home, self.commands = run.record, store.home, Commands(run, store)
        error = run.record.result.error
        self.run, self.store = run, store
        self.kind = error.kind if error else ""
        self.options = {fix.option for fix in details_of(error).fixes} if error else set()
        self.step = error.step if error else None
        own = fork_named(run.record, RUN_FORK)
        self.is_apart = bool(own and own.files_changed)  # it has a result, made in a fork

    def advice(self) -> Advice:
        record = self.record
        if self.commands.is_exported:
            return Advice("This is an exported copy, which cannot be resumed.", [*self.exported()])
        if record.status in LIVE:
            state = "is paused, and waits for you" if record.status == "paused" else "is going on"
            return Advice(f"The run {state}.", [*self.live()])
        if record.request.exec:
            words = "This is a recorded command. To repeat it, type it again."
            return Advice(words, [*self.logs(), *self.patch(), self.show()])
        if record.request.interactive:
            lost = " It was cut off, and its changes are still where it worked."
            words = f"This is an interactive session.{lost if record.status == 'lost' else ''}"
            return Advice(words, [*self.after_session(), *self.open(), self.show()])
        later = self.successor()
        if later:
            command = agister(self.home, "runs", "next", later)
            return Advice("The run was resumed already.", [Suggestion("Go on from there", command)])
        if not Path(self.commands.directory).is_dir():
            words = "The directory that the run worked in is gone."
            return Advice(words, [*self.logs(), *self.patch(), *self.reuse_in_clone(), self.show()])
        if record.status == "completed":
            where = " It did not put its result in the worktree." if self.is_apart else ""
            return Advice(
                f"The run completed.{where}", [*self.findings(), *self.completed(), *self.open()]
            )
        if self.kind == "exhausted" and any(s.step == self.step for s in record.selections):
            return Advice("No try won, so the step changed nothing.", [*self.no_winner()])
        words, steps = BY_CLASS.get(self.kind, ("The run did not complete.", _Adviser.mend))
        if self.kind == "capacity" and not is_providers_limit(record.result.error):
            words = (
                "The turn that started this run held the place that it needed. Raise the"
                " service's `capacity`, or let that turn end."
            )
        if self.kind == "lost" and self.commands.fork_path:
            words = "The runner died. Its changes are in its fork, and not in the worktree."
        return Advice(words, [*self.findings(), *self.logs(), *steps(self), *self.open()])

    def successor(self) -> str | None:
        linked = runs_linked_to(Store(self.home), [self.commands.name])
        resumes = (e for e in linked if e.links.get("resumed_from") == self.commands.name)
        return next((entry.run_id for entry in resumes if entry.status != "refused"), None)

    def show(self) -> Suggestion:
        return Suggestion("Read the whole record", self.commands.runs("show", "--json"))

    def open(self) -> Steps:
        yield Suggestion("Talk to its agent yourself, in a terminal", self.commands.open())

    def after_session(self) -> Steps:
        yield from self.patch()
        if (words := apply_words(self.record, RUN_FORK)) is not None:
            yield Suggestion("Apply that to your checkout", self.commands.apply(*words))
        if link := self.record.links.get("opened_from"):
            command = agister(self.home, "runs", "next", link.run)
            yield Suggestion("Go on with the run that it opened", command)

    def logs(self) -> Steps:
        if logs_of(self.record, self.step):
            yield Suggestion(
                "Read the logs", self.commands.runs("logs", *option("--step", self.step))
            )

    def patch(self) -> Steps:
        if changes_of(self.record):
            yield Suggestion("See what it changed", self.commands.runs("patch"))

    def retry(self, when: str, *flags: str) -> Suggestion:
        """Suggest a resume, or a new run if this one was refused and so has nothing to resume."""
        if self.record.status == "refused":
            return Suggestion(f"{when}, run it again", self.commands.again(*flags))
        if stopped_behind_the_worktree(self.record):
            return Suggestion(f"{when}, go on", self.commands.reuse(*flags))
        return Suggestion(f"{when}, resume", self.commands.runs("resume", *flags))

    def exported(self) -> Steps:
        yield Suggestion("Check that it is whole", self.commands.runs("verify"))
        yield from (*self.logs(), *self.patch(), *self.reuse_in_clone())
        name = Path(self.commands.name).name
        if (self.home / "runs" / name).is_dir():
            yield Suggestion("Go on from the original", agister(self.home, "runs", "next", name))

    def reuse_in_clone(self) -> Steps:
        record = self.record
        is_workflow = not (record.request.exec or record.request.interactive)
        if record.calls and is_workflow and not (record.redacted or record.status in LIVE):
            words = ("run", "--reuse", self.commands.name)
            why = "In a clone at the run's commit, see what can be reused"
            yield Suggestion(why, agister(self.home, *words, "--dry-run"))
            yield Suggestion("Then run it there", agister(self.home, *words))

    def live(self) -> Steps:
        for approval in entry_of(self.record, self.commands.name).waiting[:_MAX_APPROVALS]:
            step = option(*naming_flag(approval))
            which = f"the request {approval.id}" if approval.id else "the approval"
            yield Suggestion(f"Answer {which} with yes", self.commands.runs("approve", *step))
            yield Suggestion("Or with no", self.commands.runs("reject", *step))
        if self.record.paused or self.record.held:
            yield Suggestion("Let it go on", self.commands.runs("resume"))
        yield Suggestion("Follow it to its end", self.commands.runs("watch"))
        yield Suggestion("Or stop it; its changes stay", self.commands.runs("cancel"))

    def findings(self) -> Steps:
        """Lead from a review to its fix, and from a fix to the next review."""
        record, fix = self.record, self.record.request.fix
        if fix and record.status == "completed" and self.store.folder(fix.review).is_dir():
            yield from self.review_again(fix.review)
        review = review_of(self.run)
        if record.request.pull_request:
            if review.verdict or review.lists_findings:
                command = self.commands.runs("report", "--post")
                yield Suggestion("Post the review on its pull request", command)
            return
        if review.is_outdated or record.request.settings_dir or not findings_to_fix(review):
            return
        if answer := answer_to(self.store, record.run_id):
            command = agister(self.home, "runs", "next", answer.run_id)
            yield Suggestion("Go on from the run that was sent its findings", command)
        else:
            when = "Once its result is applied, send" if self.is_apart else "Send"
            yield Suggestion(f"{when} the findings to the implementer", self.commands.runs("fix"))

    def review_again(self, run_id: str) -> Steps:
        for review in readable_runs(self.store, [run_id]):
            base = fixed_base(review.record)
            words = option("--param", base and f"base={base}")
            command = self.commands.here("run", "code_review", *words)
            if not any(call.writes for call in review.record.calls):  # it would implement again
                command = Commands(review, self.store).again(fresh=True, base=base)
            yield Suggestion("Review the change again", command)

    def completed(self) -> Steps:
        yield from self.patch()
        if self.is_apart:
            yield Suggestion("Apply that to the worktree", self.commands.apply())
        if council := council_to_follow(self.record):
            command = self.commands.follow_up(council.topic)
            yield Suggestion("Have the council follow it up, at a new run's cost", command)
        yield self.show()
        yield Suggestion(
            "After an edit, see what would run again", self.commands.reuse("--dry-run")
        )

    def mend(self) -> Steps:
        yield self.retry("Once the cause is mended")

    def mend_files(self) -> Steps:
        yield from (*self.patch(), *self.mend())
        if self.record.status != "refused":
            path = self.commands.fork_path
            if path is None:
                yield self.retry("If you mended it in the worktree", "--allow-dirty")
            elif Path(path).is_dir():
                yield Suggestion("See the fork that it ran in", self.commands.git("status", "-s"))
                yield self.retry("If you mended it there", "--allow-dirty")

    def no_winner(self) -> Steps:
        yield from self.logs()
        yield Suggestion("See how each try did", self.commands.runs("show"))
        (selection,) = (each for each in self.record.selections if each.step == self.step)
        if selection.judge is None and any(each.error for each in selection.tries):
            yield self.retry("To go on with the tries that failed")
        yield Suggestion("For new tries, run it again", self.commands.again(fresh=True))

    def conflict(self) -> Steps:
        entry = (self.step or "").rpartition("/")[0]
        if (fork := fork_named(self.record, entry)) and fork.patch:
            command = self.commands.runs("patch", *option("--step", entry))
            yield Suggestion("See the patch that was kept", command)
        if any(each.step == entry for each in self.record.selections):
            yield self.retry("Once you have taken back your edits to those files", "--allow-dirty")
        else:
            yield self.retry("To do that work again on the present files")

    def agent(self) -> Steps:
        yield Suggestion("Check the agents' programs and logins", self.commands.here("doctor"))
        yield from self.mend()

    def when_ready(self) -> Steps:
        yield self.retry("When you are ready")

    def answer(self) -> Steps:
        if any(call.step == self.step and call.turns for call in self.record.calls):
            yield Suggestion(
                "Read what it was asked", self.commands.runs("prompt", self.step or "")
            )
        yield self.retry("To let it try again")

    def settings(self) -> Steps:
        yield Suggestion("List the problems in the settings", self.commands.here("check"))
        yield from self.mend()

    def workflow(self) -> Steps:
        command = self.commands.show_workflow()
        yield Suggestion("See the workflow, with its params and limits", command)
        yield from self.mend()

    def moved(self) -> Steps:
        yield Suggestion("See the latest commits", self.commands.git("log", "--oneline", "-5"))
        yield Suggestion("See the worktree", self.commands.git("status", "--short"))
        yield self.retry("If the change is meant", "--allow-dirty")

    def committed(self) -> Steps:
        """Suggest undoing the commit, as a resumed call stays pinned to the one it began on."""
        yield Suggestion("See the latest commits", self.commands.git("log", "--oneline", "-5"))
        heads = [call.head for call in self.record.calls if call.step == self.step]
        if heads and heads[-1] and (undo := self.commands.git("reset", "--soft", heads[-1][:12])):
            yield Suggestion("Take the commit back, and keep its changes", undo)
            yield self.retry("After that", "--allow-dirty")
        yield Suggestion("Or keep the commit, and run it again", self.commands.again(fresh=True))

    def rejected(self) -> Steps:
        yield from (*self.patch(), self.show())
        if any(approval.decision == "rejected" for approval in self.record.approvals):
            yield self.retry("To be asked again")
        else:
            yield Suggestion("After an edit, run what it affects", self.commands.reuse())

    def storage(self) -> Steps:
        yield Suggestion("Check that home can be written", self.commands.here("doctor"))
        yield from self.mend()

    def limit(self) -> Steps:
        flags = resume_flags(self.record)
        if flags is None:
            command = self.commands.show_workflow()
            yield Suggestion(f"{OWN_LIMIT_ADVICE}; find it", command)
            yield self.retry("Once it is raised in the settings")
        else:
            yield self.retry(_WITH_MORE[flags[0]], *flags)

    def in_use(self) -> Steps:
        live = ("runs", "list", "--status", "running", "--status", "paused")
        command = agister(self.home, *live, *option("--repository", self.commands.directory))
        yield Suggestion("See this home's live runs there", command)
        yield self.retry("To queue for the worktree", "--wait")

    def worktree(self) -> Steps:
        yield Suggestion("See the worktree", self.commands.git("status", "--short", "--branch"))
        yield from self.mend()
        if "allow_dirty" in self.options:
            yield self.retry("If the changes are meant", "--allow-dirty")

    def reuse(self) -> Steps:
        if "rewind" in self.options:
            why = "Drop the later steps' changes, after a patch of them is saved"
            is_paid = stopped_behind_the_worktree(self.record)  # for forks that only it has
            command = self.commands.reuse if is_paid else self.commands.again
            yield Suggestion(why, command("--rewind"))
        if "allow_dirty" in self.options:
            yield Suggestion("To pay for it all again", self.commands.again("--allow-dirty"))
        yield from self.link()

    def link(self) -> Steps:
        yield Suggestion("See which runs there are", agister(self.home, "runs", "list"))
        yield Suggestion("Run it without the earlier run", self.commands.again(fresh=True))

    def lost(self) -> Steps:
        yield Suggestion("See what it left", self.commands.git("status", "--short"))
        yield self.retry("To go on from there")
        place = "its fork" if self.commands.fork_path else "the worktree or HEAD"
        yield self.retry(f"If you have since changed {place} on purpose", "--allow-dirty")


BY_CLASS: dict[str, tuple[str, Callable[[_Adviser], Steps]]] = {
    "provider": ("The agent failed.", _Adviser.agent),
    "auth": ("The agent is not logged in. Log in with its own program.", _Adviser.agent),
    "capacity": ("The agent stayed at its provider's limit. Give it time.", _Adviser.when_ready),
    "invalid_output": ("The agent gave no valid answer.", _Adviser.answer),
    "verification": ("The work does not pass its verification.", _Adviser.mend_files),
    "guard": ("The work does not pass its guards.", _Adviser.mend_files),
    "committed": ("HEAD moved during a call that pins its revision.", _Adviser.committed),
    "content_changed": ("The files changed while a step read them.", _Adviser.moved),
    "command": ("A command failed.", _Adviser.mend_files),
    "expression": ("An expression could not be evaluated.", _Adviser.settings),
    "exhausted": ("A loop reached its `max`. Raise that in the workflow.", _Adviser.workflow),
    "rejected": ("An approval was refused, or `fail_if` was met.", _Adviser.rejected),
    "storage": ("The record could not be written. Make room on the disk.", _Adviser.storage),
    "conflict": ("A fork's changes conflict with those made meanwhile.", _Adviser.conflict),
    "setup": ("A fork could not be set up.", _Adviser.mend),
    "cancelled": ("The run was cancelled.", _Adviser.when_ready),
    "timeout": ("A time limit was reached.", _Adviser.limit),
    "stale": ("The agent stopped making progress.", _Adviser.answer),
    "budget": ("A limit on cost or calls was reached.", _Adviser.limit),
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
