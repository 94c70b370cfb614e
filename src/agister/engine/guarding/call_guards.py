"""Run a writer's guards after each of its answers, and word the repair that they ask for."""

from msgspec import structs

from agister.common.errors import AgisterError, RunError
from agister.common.exact_text import readable
from agister.common.text import count, listing, one_line
from agister.engine.agent import prompts
from agister.engine.agent.verification import committed_error
from agister.engine.context import RunContext
from agister.engine.guarding.kept_rules import subject_of
from agister.engine.guarding.new_issues import Found, issues_of_change, issues_of_commits
from agister.engine.guarding.start import Start
from agister.engine.limits import Limits
from agister.engine.recorder import file_stem
from agister.guards.report import Issue, issue_lines
from agister.plan.resolved import ResolvedProcess
from agister.record import events
from agister.record.model import GuardCheck, GuardIssue

_MAX_SHOWN = 50  # in an event, and in a message to the agent


class CallGuards:
    def __init__(
        self, run: RunContext, work: ResolvedProcess, step: str, limits: Limits, since: Start
    ) -> None:
        self._run = run
        self._work = work
        self._step = step
        self._limits = limits
        self._since = since
        self._head = run.workspace.head
        self._checks = 0
        self._repairs = 0

    async def repair(self) -> str | None:
        """Check. Returns None on a pass, or the message that asks for a repair."""
        workspace, recorder = self._run.workspace, self._run.recorder
        content, started = await workspace.refresh() or "", self._limits.clock.now()
        if self._work.pins and workspace.has_left(self._head):  # no repair could save the call
            raise committed_error(self._head, workspace.head, workspace.root)
        found = await workspace.in_thread(lambda: self._look(content))
        self._limits.check()
        issues = [(guard, self._redacted(issue)) for guard, issue in found.new]
        issues.sort(key=lambda each: each[1].severity != "error")
        self._record(Found(issues, found.earlier), content, self._limits.clock.now() - started)
        errors = [issue for _, issue in issues if issue.severity == "error"]
        if not errors:
            if issues:
                warning = f"the guards warn of {_brief([issue for _, issue in issues])}"
                recorder.warn_once(f"{self._step}: {warning}")
            return None
        if self._repairs == self._work.process.max_guard_repairs:
            left = f"{count(len(errors), 'error')} after {count(self._repairs, 'repair')}"
            raise RunError("guard", f"the guards found {left}: {_brief(errors)}")
        self._repairs += 1
        lines = issue_lines(errors[:_MAX_SHOWN])
        if rest := errors[_MAX_SHOWN:]:
            lines.append(f"and {len(rest):,} more, in {listing({e.file: 0 for e in rest}, 20)}")
        return prompts.guard_repair("\n".join(lines))

    def _look(self, content: str) -> Found:
        workspace, names = self._run.workspace, self._work.guard_names
        try:
            subject = subject_of(self._run, self._work)
            of_files = [name for name in names if name != "commits"]
            before, head = self._since
            edits = self._run.history.edits_between_tries(self._step)
            found = issues_of_change(of_files, subject, workspace.objects, before, content, edits)
            # A goal commits its agent's work itself, so a repair of the name would be wasted.
            is_in_goal = {"goal", "invocation"} <= self._run.request.metadata.keys()
            if "commits" in names and not is_in_goal and workspace.head not in (head, None):
                found.new.extend(("commits", each) for each in issues_of_commits(subject, head))
            return found
        except RunError:
            raise
        except AgisterError as error:
            raise RunError("guard", f"the guards could not run: {error}") from None

    def _redacted(self, issue: Issue) -> Issue:
        redact = self._run.recorder.redactor.redact_known  # a guard quotes no secret that it finds
        texts = {name: getattr(issue, name) for name in ("file", "message", "fix")}
        return structs.replace(issue, **{k: redact(readable(v)) for k, v in texts.items()})

    def _record(self, found: Found, content: str, seconds: float) -> None:
        self._checks += 1
        recorder, log = self._run.recorder, None
        if lines := issue_lines(issue for _, issue in found.new):
            name = f"guards-{file_stem(self._step)}-{self._checks}.log"
            log = recorder.save_artifact(name, "\n".join([*lines, ""]).encode(), self._step)
        errors = sum(issue.severity == "error" for _, issue in found.new)
        shown = found.new[:_MAX_SHOWN]
        check = GuardCheck(
            number=self._checks,
            guards=self._work.guard_names,
            content=content,
            since=self._since.content,
            since_head=self._since.head,
            errors=errors,
            warnings=len(found.new) - errors,
            earlier=found.earlier,
            issues=[GuardIssue(guard=guard, **structs.asdict(issue)) for guard, issue in shown],
            log=log,
            seconds=round(seconds, 3),
        )
        recorder.emit(events.GuardsChecked(check), self._step)


def _brief(issues: list[Issue]) -> str:
    def worded(issue: Issue) -> str:
        return f"{one_line(issue.message, 160)} ({issue.file or issue.rule})"

    return listing(map(worded, issues), 3)
