"""The verdict and the findings in a run's output.

Only the output counts, since that is what the workflow chose to give. A reviewer's answer that no
judge ruled on, or the verdict of an earlier pass, is not the run's.
"""

from contextlib import suppress
from typing import Any

from msgspec import Struct

from agister.common.errors import AgisterError
from agister.common.jsonvalues import as_text
from agister.record.model import Call, Record
from agister.record.run_folder import RunFolder

# The fields of the shipped schemas come first, then other usual names for the same thing.
_TITLE = ("title", "message", "summary", "description", "text")
_FILE = ("file", "path")
_REASON = ("reason", "evidence")
_ACTION = ("action", "suggestion")


class Finding(Struct, kw_only=True):
    title: str
    severity: str | None = None
    ruling: str | None = None  # fix, defer or reject; None if no judge ruled
    file: str | None = None  # as the agent wrote it
    line: int | None = None
    reason: str | None = None
    action: str | None = None
    other: dict[str, Any] = {}  # the fields of a user's schema that have no place above
    part: str | None = None  # the part of the output that holds it
    item: Any = None  # the finding as the output has it

    @property
    def stands(self) -> bool:
        return (self.ruling or "").lower() not in ("reject", "rejected")


class Part(Struct, kw_only=True):
    """A review inside the output, such as one entry of a `parallel`. It speaks only for itself."""

    name: str
    status: str = "completed"
    verdict: str | None = None
    summary: str | None = None


class Review(Struct, kw_only=True):
    verdict: str | None = None  # of the output as a whole
    summary: str | None = None
    parts: list[Part] = []
    findings: list[Finding] = []  # rejected ones too
    lists_findings: bool = False  # if not, having none says nothing
    steps: list[str] = []  # the calls that gave the verdicts and findings, where that is known
    is_outdated: bool = False  # the run changed files after one of those calls
    rest: Any = None  # the output without all of the above

    @property
    def verdicts(self) -> list[str]:
        return [word for word in (self.verdict, *(part.verdict for part in self.parts)) if word]


def review_of(run: RunFolder) -> Review:
    """Return the run's verdict and findings. A run that did not get to its result has none."""
    record, output = run.record, run.record.result.output
    if not has_result(record):
        return Review(rest=output)
    reader = _Reader(run)
    reader.review.rest = reader.read(output, None)
    return reader.review


def has_result(record: Record) -> bool:
    """Whether the output is a result, and not what a failing step left behind.

    So it is where `--fail-if` failed the run, and where a loop used up its passes.
    """
    error = record.result.error
    if error is None:
        return record.status == "completed"
    return error.kind == "exhausted" or (error.kind == "rejected" and error.step is None)


class _Reader:
    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self.review = Review()
        self._outputs: list[tuple[Call, Any]] | None = None

    def read(self, value: Any, name: str | None) -> Any:
        """Take the reviews out of a value, and return what is left of it."""
        if isinstance(value, list):
            return self._list(value, name)
        if not isinstance(value, dict):
            return value
        if value.keys() == {"winner", "reason", "output", "tries"}:  # only the winner counts
            output = self.read(value["output"], name)
            return _without_nulls(value | {"output": output, "tries": None})
        if value.keys() == {"passes", "stopped", "last"} and isinstance(value["last"], dict):
            last = self._fields(_without_nulls(value["last"]), name)
            return _without_nulls(value | {"last": last or None})
        if _text(value.get("verdict")) or _findings_field(value):
            return self._review(value, name)
        return self._fields(value, name)

    def _fields(self, value: dict[str, Any], name: str | None) -> Any:
        rest = {key: self.read(inner, _joined(name, key)) for key, inner in value.items()}
        left = {key: part for key, part in rest.items() if part is not None or value[key] is None}
        return left if left or not value else None

    def _list(self, value: list[Any], name: str | None) -> Any:
        if not value or not all(isinstance(entry, dict) for entry in value):
            return value
        if all(entry.keys() >= {"status", "output", "error"} for entry in value):
            return self._outcomes(value, name)
        if all(_is_finding(entry) for entry in value):
            self.review.findings += [_finding(entry, name) for entry in value]
            self.review.lists_findings = True
            return None
        if all(_findings_field(entry) for entry in value):
            return self._fields({str(n): entry for n, entry in enumerate(value, 1)}, name)
        return value

    def _outcomes(self, entries: list[dict[str, Any]], name: str | None) -> Any:
        """Read the output of a `parallel` or a `for_each`."""
        rest = []
        for number, entry in enumerate(entries, 1):
            label = _text(entry.get("item")) or (number if "item" in entry else entry.get("node"))
            part = _joined(name, str(label or number))
            if entry["status"] != "completed":
                self.review.parts.append(Part(name=part, status=as_text(entry["status"])))
            elif (left := self.read(entry["output"], part)) is not None:
                rest.append({part: left})
        return rest or None

    def _review(self, value: dict[str, Any], name: str | None) -> Any:
        call = self._call_that_gave(value)
        if call and call.status != "completed":  # `on_failure` let the run go on without it
            return value
        review, field = self.review, _findings_field(value)
        verdict, summary = _text(value.get("verdict")), _text(value.get("summary"))
        if call is None and any(_agree(value, idle) for idle in _idle_outputs(self._run.record)):
            verdict = field = None  # it only keeps the output's shape, as for an empty diff
            value = {}
        if name is None:
            review.verdict, review.summary = verdict, summary
        else:
            review.parts.append(Part(name=name, verdict=verdict, summary=summary))
        review.findings += [_finding(entry, name) for entry in (value[field] if field else [])]
        review.lists_findings |= field is not None
        if call:
            review.steps.append(call.step)
            review.is_outdated |= _changed_after(self._run.record, call)
        taken = (field, verdict and "verdict", summary and "summary")
        return {key: inner for key, inner in value.items() if key not in taken} or None

    def _call_that_gave(self, value: dict[str, Any]) -> Call | None:
        if self._outputs is None:
            self._outputs = []
            for call in reversed(self._run.record.calls):
                with suppress(AgisterError, ValueError):
                    if call.kind == "call":
                        self._outputs.append((call, self._run.output(call)))
        same = [call for call, output in self._outputs if output == value]
        same = same or [call for call, output in self._outputs if _agree(value, output)]
        return next((call for call in same if call.status == "completed"), next(iter(same), None))


def _agree(review: dict[str, Any], source: Any) -> bool:
    """Whether a review has the verdict and findings of `source`, as one built from it would."""
    names = [name for name in ("verdict", _findings_field(review)) if name and name in review]
    return isinstance(source, dict) and all(review[name] == source.get(name) for name in names)


def _idle_outputs(record: Record) -> list[Any]:
    """Return the outputs of the workflow and its children that ran none of their steps."""
    if not record.steps:
        return [record.result.output]
    parents = {state.step.rpartition("/")[0] for state in record.steps}
    return [child.output for child in record.children if child.step not in parents]


def _changed_after(record: Record, call: Call) -> bool:
    later = record.calls[record.calls.index(call) + 1 :]
    ends = [each.content.after for each in later if each.workspace == call.workspace and each.patch]
    return bool(ends) and ends[-1] != call.content.after


def _findings_field(value: dict[str, Any]) -> str | None:
    """Name the field that lists findings. `items` can list anything, so it must look like them."""
    has_verdict = bool(_text(value.get("verdict")))
    for name in ("findings", "items", "issues", "objections"):
        entries = value.get(name)
        if not isinstance(entries, list):
            continue
        if name == "findings" or (has_verdict and (name != "items" or not entries)):
            return name
        if entries and all(isinstance(entry, dict) and _is_finding(entry) for entry in entries):
            return name
    return None


def _is_finding(entry: dict[str, Any]) -> bool:
    return bool(_text(entry.get("severity")) and entry.keys() & {*_TITLE, "ruling"})


def _finding(entry: Any, part: str | None) -> Finding:
    if not isinstance(entry, dict):
        return Finding(title=as_text(entry), part=part, item=entry)
    other = {name: value for name, value in entry.items() if value not in (None, "", [])}
    other.pop("raised_by", None)

    def take(*names: str) -> str | None:
        return next((other.pop(name) for name in names if _text(other.get(name))), None)

    has_line = type(other.get("line")) is int and 0 < other["line"] < 2**31
    return Finding(
        title=take(*_TITLE) or take(*_REASON) or "A finding with no title",
        severity=take("severity"),
        ruling=take("ruling"),
        file=take(*_FILE),
        line=other.pop("line") if has_line else None,
        reason=take(*_REASON),
        action=take(*_ACTION),
        other=other,
        part=part,
        item=entry,
    )


def _without_nulls(value: dict[str, Any]) -> dict[str, Any]:
    return {key: inner for key, inner in value.items() if inner is not None}


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value.strip() else None


def _joined(name: str | None, key: str) -> str:
    return f"{name}/{key}" if name else key
