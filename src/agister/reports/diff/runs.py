"""Two runs side by side: the first step that differs, the causes, and the outcomes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import Struct

from agister.common.errors import OptionNames
from agister.common.text import listing, one_line
from agister.record.costs import has_open_turn
from agister.record.errors import message_of
from agister.record.model import (
    LIVE,
    RUN_FORK,
    Call,
    Cost,
    Record,
    Result,
    StepState,
    calls_by_step,
    fork_named,
)
from agister.record.redact import scrubber_of
from agister.record.run_folder import DamagedFile, RunFolder
from agister.reports.diff.inputs import Causes, DefinitionDiff
from agister.reports.diff.step_order import order_of
from agister.reports.diff.text import Differ, Difference
from agister.reports.files import changed_in


class Side(Struct, frozen=True, kw_only=True):
    """How a step, or the whole, went in one run."""

    status: str
    error: str | None = None
    cost: Cost | None = None  # null for a step that is no call or command
    seconds: float | None = None
    reused_from: str | None = None
    spending: bool = False  # a turn is under way, and `cost` lacks it
    tolerated: bool = False  # it failed, and the run went on


class StepDiff(Struct, frozen=True, kw_only=True):
    step: str
    kind: str
    state: str  # same, differs, only_a, only_b, or pending while a live run may yet match
    a: Side | None
    b: Side | None
    causes: list[Difference] = []
    outcomes: list[Difference] = []


class Parting(Struct, frozen=True):
    step: str | None  # null if only the runs' own results differ
    why: str


class RunSide(Side, frozen=True, kw_only=True):
    run_id: str
    workflow: str
    paused: bool = False  # by a person


class RunDiff(Struct, frozen=True, kw_only=True):
    parting: Parting | None
    a: RunSide
    b: RunSide
    definitions: list[DefinitionDiff]
    causes: list[Difference]
    outcomes: list[Difference]
    steps: list[StepDiff]


class _RunSteps:
    """A run's parts, by step."""

    def __init__(self, stored: RunFolder, differ: Differ, names: OptionNames | None) -> None:
        self._names = names
        self.stored, self.record, self._redact = stored, stored.record, differ.redact
        self.calls = calls_by_step(self.record)
        self.children = {child.step: child for child in self.record.children}
        self.approvals = {approval.step: approval for approval in self.record.approvals}
        self.selections = {selection.step: selection for selection in self.record.selections}
        self.states = {s: StepState(s, call.kind, call.status) for s, call in self.calls.items()}
        self.states |= {state.step: state for state in self.record.steps if state.kind != "item"}
        self.is_live = self.record.status in LIVE

    def whole(self) -> RunSide:
        record = self.record
        ending = self._ending(record.result)
        ending |= {"spending": has_open_turn(record.running), "paused": record.paused}
        return RunSide(
            run_id=record.run_id, workflow=record.workflow, status=record.status, **ending
        )

    def side(self, step: str) -> Side | None:
        if step not in self.states:
            return None
        tolerated = self.states[step].tolerated
        if call := self.calls.get(step):
            ending = self._ending(call.result)
            ending |= {"spending": has_open_turn([call]), "tolerated": tolerated}
            if call.reused_from:
                ending["seconds"] = 0.0
            return Side(status=call.status, reused_from=call.reused_from, **ending)
        return Side(status=self.states[step].status, tolerated=tolerated)

    def _ending(self, result: Result) -> dict[str, Any]:
        error, text = result.error, None
        if error:
            text = one_line(self._redact(f"{error.kind}: {message_of(error, self._names)}"), 300)
        return {"error": text, "cost": result.cost, "seconds": result.timing.seconds}

    def inputs_of(self, step: str) -> dict[str, Any]:
        fields: dict[str, Any] = {"kind": self.states[step].kind}
        if child := self.children.get(step):
            fields["workflow"] = child.workflow
            fields |= {f"param {name}": value for name, value in child.params.items()}
        if approval := self.approvals.get(step):
            fields["question"] = approval.question
        return fields

    def outcome_of(self, step: str) -> dict[str, Any]:
        state = self.states[step]
        fields: dict[str, Any] = {"status": state.status, "reverted": state.reverted}
        if child := self.children.get(step):
            fields["output"] = child.output
        if approval := self.approvals.get(step):
            fields |= {"decision": approval.decision, "reason": approval.reason}
        if selection := self.selections.get(step):
            fields["winner"] = selection.winner
            fields |= {f"verdict of {each.step}": each.verdict for each in selection.tries}
        if call := self.calls.get(step):
            fields |= _error_class(call.result) | self._output(call)
        return fields

    def _output(self, call: Call) -> dict[str, Any]:
        try:
            output = self.stored.output(call)
        except (DamagedFile, ValueError):
            kept = [a.digest for n, a in call.result.artifacts.items() if n.startswith("output-")]
            return {"output": f"(its file is missing or changed; it was {listing(kept)})"}
        if call.kind == "command" and isinstance(output, dict):
            return {name: output.get(name) for name in ("exit_code", "stdout", "stderr")}
        return {"output": output}


def _error_class(result: Result) -> dict[str, Any]:
    """Compare an error by its class alone, as its message may hold a time, a path or an id."""
    return {"error class": result.error and result.error.kind}


def _content_after(record: Record) -> str | None:
    if fork := fork_named(record, RUN_FORK):
        return fork.result
    return record.in_place.content.after if record.in_place else None


def diff_runs(a: RunFolder, b: RunFolder, names: OptionNames | None = None) -> RunDiff:
    return _RunComparison(a, b, names).whole()


class _RunComparison:
    def __init__(self, a: RunFolder, b: RunFolder, names: OptionNames | None) -> None:
        self._differ = Differ(scrubber_of(a.record.request, b.record.request))
        self._a, self._b = _RunSteps(a, self._differ, names), _RunSteps(b, self._differ, names)
        self._causes = Causes(a, b, self._differ)
        self._order = order_of(a.record, b.record)

    def whole(self) -> RunDiff:
        a, b = self._a, self._b
        causes = list(self._causes.of_runs())
        steps = [self._step(s) for s in self._order.steps if s in a.states or s in b.states]
        outcomes = [] if a.is_live or b.is_live else list(self._outcomes_of_runs())
        sides = a.whole(), b.whole()
        return RunDiff(
            parting=_parting(steps, outcomes, *sides),
            a=sides[0],
            b=sides[1],
            definitions=list(self._causes.definitions.values()),
            causes=causes,
            outcomes=outcomes,
            steps=steps,
        )

    def _outcomes_of_runs(self) -> Iterator[Difference]:
        records = self._a.record, self._b.record
        results = self._a.record.result, self._b.record.result
        outcomes = ({"status": r.status, **_error_class(r), "output": r.output} for r in results)
        yield from self._differ.fields(*outcomes)
        yield from self._differ.values("files changed", *map(changed_in, records))
        if all(r.in_place for r in records) and any(result.files_changed for result in results):
            yield from self._differ.values("content after", *map(_content_after, records))

    def _step(self, step: str) -> StepDiff:
        a, b = self._a.side(step), self._b.side(step)
        kind = (self._a if a else self._b).states[step].kind
        if a is None or b is None:
            lacking, state = (self._b, "only_a") if a else (self._a, "only_b")
            state = "pending" if lacking.is_live else state
            return StepDiff(step=step, kind=kind, state=state, a=a, b=b)
        is_open = a.status in LIVE or b.status in LIVE
        outcomes = [] if is_open else list(self._outcomes(step))
        causes = list(self._causes_of(step, outcomes_differ=bool(outcomes)))
        state = "differs" if causes or outcomes else "pending" if is_open else "same"
        return StepDiff(
            step=step, kind=kind, state=state, a=a, b=b, causes=causes, outcomes=outcomes
        )

    def _causes_of(self, step: str, *, outcomes_differ: bool) -> Iterator[Difference]:
        a, b = self._a, self._b
        if step in self._order.moved:
            yield Difference("its place in the workflow")
        one, two = a.inputs_of(step), b.inputs_of(step)
        if "skipped" in (a.states[step].status, b.states[step].status):
            one, two = {"kind": one["kind"]}, {"kind": two["kind"]}
        yield from self._differ.fields(one, two)
        if step in a.children and step in b.children:
            yield from self._causes.inputs(a.children[step].inputs, b.children[step].inputs)
        if step in a.calls and step in b.calls:
            yield from self._causes.of_calls(
                a.calls[step], b.calls[step], outcomes_differ=outcomes_differ
            )

    def _outcomes(self, step: str) -> Iterator[Difference]:
        one, two = self._a.outcome_of(step), self._b.outcome_of(step)
        if "skipped" in (one["status"], two["status"]):
            one, two = {"status": one["status"]}, {"status": two["status"]}
        yield from self._differ.fields(one, two)
        if step in self._a.calls and step in self._b.calls:
            a, b = self._a.calls[step].patch, self._b.calls[step].patch
            digests = a.digest if a else None, b.digest if b else None
            if digests[0] != digests[1]:
                readers = partial(self._a.stored.text, a), partial(self._b.stored.text, b)
                yield self._differ.texts("patch", *digests, *readers)


def _parting(steps: list[StepDiff], outcomes: list[Difference], a: Side, b: Side) -> Parting | None:
    differing = [step for step in steps if step.state not in ("same", "pending")]
    for step, following in zip(differing, [*differing[1:], None], strict=False):
        # A group that only ended differently did so because of a step in it.
        holds_it = following and following.step.startswith(f"{step.step}/")
        if step.causes or not holds_it or not _both_ran(step):
            return Parting(step.step, _why(step, a, b))
    return Parting(None, f"the runs differ in {_names(outcomes)}") if outcomes else None


def _both_ran(step: StepDiff) -> bool:
    return all(side and side.status != "skipped" for side in (step.a, step.b))


def _why(step: StepDiff, a: Side, b: Side) -> str:
    if step.a is None or step.b is None:
        has, lacks, other = ("A", "B", b) if step.a else ("B", "A", a)
        ending = f"; {lacks} ended as {other.status} ({other.error})" if other.error else ""
        return f"only {has} has this step{ending}"
    if step.causes:
        return f"it differs in {_names(step.causes)}"
    if not _both_ran(step):
        return f"{'A' if step.a.status == 'skipped' else 'B'} skipped it, as its `if` was false"
    text = f"it differs in {_names(step.outcomes)}"
    for name, side in (("A", step.a), ("B", step.b)):
        if side.status in ("lost", "interrupted", "refused"):  # it did not get to answer
            return f"{text}; {name}: {side.error}"
    reasons = {
        "call": "an agent may answer the same message differently",
        "command": "a command may depend on the time, ignored files or the outside world",
    }
    if step.kind in reasons:
        return f"{text}, though every recorded cause is equal: {reasons[step.kind]}"
    return text


def _names(differences: list[Difference]) -> str:
    return listing((difference.what for difference in differences), 5)
