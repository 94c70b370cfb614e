"""The gate's loop: implement, review, fix, and review again."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from agister.common.errors import AgisterError, path_trouble
from agister.common.processes.blocking import stopping_when
from agister.common.text import count, listing, one_line
from agister.delivery.commits import HookRefusal, usable_message
from agister.delivery.gate import briefs, model
from agister.delivery.gate.checkout import DECISION_TRAILER
from agister.delivery.gate.issue import read_text_option
from agister.delivery.gate.model import GateOptions, Item, StopError, Summary
from agister.delivery.gate.preflight import Prepared, prepare
from agister.delivery.gate.runs import GateRuns
from agister.delivery.provenance.attribution import attribution_for
from agister.engine.budget import NOTHING
from agister.record.errors import is_providers_limit
from agister.record.model import Record, all_inputs
from agister.record.request import Request

Answer = TypeVar("Answer")


def run_gate(options: GateOptions, home: Path, runs: GateRuns) -> Summary:
    """Run the gate. However it ends, the summary says what it did until then."""
    summary = Summary(reviews=options.reviews)
    try:
        with stopping_when(lambda: bool(runs.signals.reason)):
            _GateStep(options, prepare(options, home), runs, summary).run()
        summary.exit_code, summary.reason = model.PASSED, "no major is left"
    except StopError as stop:
        summary.exit_code, summary.reason = stop.code, str(stop)
    except AgisterError as error:
        summary.reason = str(error)
    except OSError as error:
        summary.reason = path_trouble(error)
    return summary


class _GateStep:
    def __init__(self, options: GateOptions, ready: Prepared, runs: GateRuns, summary: Summary):
        self._options, self._runs, self._summary = options, runs, summary
        self._ready, self._briefs = ready, ready.briefs
        self._checkout, self._workflows = ready.checkout, ready.workflows
        self._goal: str | None = None
        self._judged: str | None = None  # the commit of the last review that counts
        self._review_usd = 0.0  # what that cost
        self._uncommitted_trailers: list[str] = []  # of a decision whose commit a hook refused
        self._uncommitted_runs: list[Record] = []  # whose work the next commit holds
        self._has_asked = options.from_review and ready.checkout.has_decision_since(ready.base)
        summary.base, summary.out = ready.base, str(ready.briefs.folder)

    def run(self) -> None:
        summary, subject = self._summary, self._options.message or self._briefs.title
        for warning in self._ready.warnings:
            self._runs.warn(warning)
        if not self._options.from_review:
            self._implement("implement", self._briefs.step(), subject)
            if self._checkout.head == self._ready.base:
                raise StopError("the implementer changed nothing; read its run's report")
        while True:
            review_id, judged = self._review(), self._checkout.head
            if not summary.majors:
                return
            if summary.reviews == model.MAX_REVIEWS:
                cause = f"{count(len(summary.majors), 'major')} left after the third review"
                raise StopError(f"{cause}; ask the owner", model.ASK_OWNER)
            brief = self._briefs.step(f"fix-{summary.reviews}", briefs.items_text(summary.majors))
            self._implement("fix", brief, f"Fix review {summary.reviews}: {subject}", review_id)
            if self._checkout.head == judged:  # another review would judge the same commit
                cause = "the fix changed nothing, so the majors stand"
                raise StopError(f"{cause}; read its run's report")

    def _implement(self, role: str, brief: Path, subject: str, answers: str | None = None) -> None:
        """Run the implementer and commit its work. A hook's refusal goes back to it."""
        fixed = self._options.message if role == "implement" else None
        points, refusals = self._summary.open, list[str]()
        while True:
            is_dirty = bool(refusals or self._uncommitted_trailers)
            template = msgspec.structs.replace(self._workflows.implement, allow_dirty=is_dirty)
            record = self._run(role, template, {"brief": str(brief)}, answers)
            report = _answer(record, model.ImplementerReport, self._workflows.report_in)
            points += (point for point in report.open if point.strip() and point not in points)
            subject = fixed or usable_message(report.commit_message) or subject
            try:
                self._commit(report.files_changed, subject, record, *self._uncommitted_trailers)
                break
            except HookRefusal as refusal:
                is_stuck = refusal.evidence in refusals and not record.result.files_changed
                if is_stuck or len(refusals) == model.MAX_HOOK_FIXES:
                    left = f"the work of run {record.run_id} is left uncommitted"
                    raise StopError(f"{refusal}; {left}") from None
                refusals.append(refusal.evidence)
            evidence = briefs.fenced(refusals[-1])
            finding = f"A hook refused the commit of the work so far:\n\n{evidence}"
            role, brief, answers = "fix", self._briefs.step("fix-commit", finding), None
        self._uncommitted_trailers = []
        if points and self._has_asked:
            cause = "a second point was left open, so the issue does not say enough"
            raise StopError(f"{cause}; ask the owner what it means", model.UNCLEAR)
        if points:
            self._ask(points[0])

    def _ask(self, point: str) -> None:
        """Have the advisor decide an open point, record the decision, and have it applied."""
        self._has_asked, path = True, self._ready.decisions
        earlier = read_text_option("--decisions", path) if path.exists() else ""
        question = self._briefs.write("question", self._briefs.question(point, earlier))
        record = self._run("advisor", self._workflows.advisor, {"question": str(question)})
        advice = _answer(record, model.AdvisorAnswer)
        self._checkout.require_untouched(f"run {record.run_id}")
        if advice.conflict and advice.conflict.strip():
            cause = f'the advisor found a conflict in the record: "{advice.conflict}"'
            raise StopError(f"{cause}; ask the owner", model.ASK_OWNER)
        if not advice.decision.strip():
            raise StopError(f"the advisor decided nothing; read run {record.run_id}")
        name, title = briefs.next_decision(earlier), one_line(briefs.storable(advice.title), 100)
        entry = briefs.decision_text(name, title, point, advice, record.run_id)
        briefs.append_decision(path, entry, earlier)
        where = str(path.relative_to(self._checkout.root))
        self._summary.records.append(model.RecordedDecision(name, title, where))
        self._summary.open.remove(point)
        trailer = f"{DECISION_TRAILER}: {name}"
        try:
            self._commit([where], f"Record {name}: {title}", record, trailer)
        except HookRefusal:  # it goes into the fix's commit, whose message an agent can word
            self._uncommitted_trailers = [trailer]
        brief = self._briefs.step(f"fix-{name}", f"`{where}`, {name}:\n\n{briefs.fenced(entry)}")
        self._implement("fix", brief, f"Apply {name}: {title}", record.run_id)

    def _review(self) -> str:
        params = {"base": self._ready.base, "goal": str(self._briefs.goal())}
        record = self._run("review", self._workflows.review, params)
        self._require_whole(record)
        _answer(record, model.Judgement)
        self._checkout.require_untouched(f"run {record.run_id}")
        self._summary.reviews += 1
        self._judged, self._review_usd = self._checkout.head, record.result.cost.known_usd
        _apply_rulings(self._summary, record.result.output["items"])
        return record.run_id

    def _require_whole(self, review: Record) -> None:
        """Stop unless every call of the review completed: a judge rules even if one failed."""
        failed = [call.result.error for call in review.calls if call.kind == "call"]
        failed += [fork.error for fork in review.forks]  # a reviewer's may fail before its call
        if not (errors := [error for error in (review.result.error, *failed) if error]):
            return
        limits = [e for e in errors if is_providers_limit(e) and review.status != "interrupted"]
        what = "hit a provider limit" if limits else "is incomplete"
        raise StopError(
            f"review {review.run_id} {what} and does not count ({(limits or errors)[0].message});"
            f" resume with: {self._resume_command()}",
            model.LIMITED if limits else model.STOPPED,
        )

    def _resume_command(self) -> str:
        """A resume starts with a review. One that judges the same commit again counts once."""
        reviews = self._summary.reviews - (self._checkout.head == self._judged)
        start = f"--from review --reviews {reviews} --base {self._ready.base}"
        return f"{self._options.command} {start}"

    def _require_same_settings(self, template: Request) -> None:
        """Stop if a workflow's settings have changed, or an agent could rewrite its own judge."""
        if changed := self._workflows.changed_settings(template):
            raise StopError(
                f"the settings of {template.workflow} changed during the step ({listing(changed)});"
                f" keep or undo that, then resume with: {self._resume_command()}"
            )

    def _usd_left(self, role: str, template: Request) -> float | None:
        """Return what the next run may spend, and stop if that is nothing."""
        summary, limit = self._summary, self._options.max_cost_usd
        if limit is None or role == "verify":  # which calls no agent
            return None
        if (left := round(limit - summary.cost.known_usd, 10)) >= NOTHING:
            return left
        cause = f"the step has spent ${summary.cost.known_usd:.4g} of its ${limit:g} limit"
        if template.allow_dirty:
            raise StopError(f"{cause}; its last work is left uncommitted")
        if role != "review" and not summary.majors:
            raise StopError(f"{cause} before an open point was settled; see to that yourself")
        command = self._resume_command()
        if self._checkout.head == self._judged:  # or the review alone could spend it all again
            command += f" --max-cost {limit + self._review_usd:g}"
        raise StopError(f"{cause}; to allow as much again, resume with: {command}")

    def _run(
        self, role: str, template: Request, params: dict[str, str], answers: str | None = None
    ) -> Record:
        self._require_same_settings(template)
        request = msgspec.structs.replace(
            template,
            params=params,
            images=[] if role == "verify" else self._ready.images,
            goal=self._goal,
            answers=answers,
            max_cost_usd=self._usd_left(role, template),
            label=one_line(self._briefs.title),
            tags=["gate"],
            metadata={"gate_role": role, "gate_base": self._ready.base},
        )
        record = self._runs.execute(request, self._checkout.own_files)
        run = model.GateRun(record.run_id, role, template.workflow, record.status)
        self._summary.runs.append(run)
        self._summary.cost = self._summary.cost.plus(record.result.cost)
        kept = (i.name for i in all_inputs(record) if i.value is not None or i.artifact)
        if not self._goal and (name := next((n for n in kept if n in ("goal", "brief")), None)):
            self._goal = f"{record.run_id}:{name}"
        return record

    def _commit(self, files: list[str], subject: str, record: Record, *trailers: str) -> None:
        message = "\n".join([subject, "", f"Agister-Run: {record.run_id}", *trailers])
        by, timeout = f"run {record.run_id}", self._workflows.commit_timeout
        self._uncommitted_runs.append(record)
        advice = [run.run_id for run in self._summary.runs if run.role == "advisor"]
        credit = attribution_for(
            self._checkout.root, self._ready.commit_rules, self._uncommitted_runs, advice
        )
        commit = self._checkout.commit(files, message, by, timeout, credit)
        self._uncommitted_runs = []
        if commit:
            self._summary.commits.append(commit)
            self._summary.ignored = self._checkout.new_ignored(self._briefs.folder)
            self._checkout.require_untouched("a commit hook")
            if self._checkout.was_rewritten:
                self._verify_again(commit.commit)

    def _verify_again(self, commit: str) -> None:
        """Verify a commit that a hook rewrote, since only the earlier content has passed."""
        if (request := self._workflows.verification()) is None:
            return
        result = self._run("verify", request, {}).result
        if result.error:
            failure = result.error.message
        elif result.files_changed:
            failure = f"the check itself changed {listing(result.files_changed)}"
        else:
            return
        cause = f"a hook rewrote the work, and {commit[:12]} does not pass: {failure}"
        raise StopError(f"{cause}; mend and commit, then resume with: {self._resume_command()}")


def _answer(record: Record, kind: type[Answer], find: Callable[[Any], Any] = lambda x: x) -> Answer:
    who = f"run {record.run_id} of {record.workflow}"
    if error := record.result.error:
        left = "; its changes are left uncommitted" if record.result.files_changed else ""
        raise StopError(f"{who}: {record.status} ({error.kind}): {error.message}{left}")
    try:
        return msgspec.convert(find(record.result.output), kind)
    except msgspec.ValidationError as wrong:
        cause = f"{who} gave an output of another shape ({wrong})"
        raise StopError(f"{cause}; fix its schema") from None


def _apply_rulings(summary: Summary, items: list[Item]) -> None:
    """Put a review's items in the summary. Earlier minors stay unless it rules on them again."""
    ruled = [_identity(item) for item in items]
    summary.majors = [i for i in items if i["severity"] == "major" and i["ruling"] != "reject"]
    for kept, ruling in ((summary.minors, "fix"), (summary.deferred, "defer")):
        kept[:] = [item for item in kept if _identity(item) not in ruled]
        kept.extend(i for i in items if i["severity"] == "minor" and i["ruling"] == ruling)


def _identity(item: Item) -> object:
    return (item["title"], item.get("file")) if "title" in item else item
