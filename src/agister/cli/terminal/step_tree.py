"""A workflow's steps as a tree, and as a Mermaid flowchart."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from agister.common.text import one_line

Json = dict[str, Any]
_Ends = list[tuple[str, str]]  # the boxes that lead on to the next step, each with its edge's label


def headline(step: Json) -> str:
    most, kind = step.get("max") or 0, step["kind"]
    if kind == "call":
        on = ", ".join(filter(None, (step["runtime"], step["model"])))
        what = f"process {step['process']}" if step["process"] else "ask"
        return f"{what} on agent {step['agent']} ({on})"
    if kind == "parallel":
        return f"parallel{f', {most} at a time' if most else ''}; {step['require']} must complete"
    if kind == "for_each":
        return f"for each in {one_line(step['in'], 80)}" + (
            f", {most} at a time" if most > 1 else ""
        )
    if kind == "repeat":
        return _repeat(step)
    if kind == "command":
        return f"run {one_line(step['run'], 80)} ({step['access']})"
    if kind == "approval":
        return f"approve: {one_line(step['question'], 80)}"
    if kind == "child":
        return f"workflow {step['workflow']}" + (" (as above)" if step["as_above"] else "")
    if kind == "council":
        members = ", ".join(member["name"] for member in step["members"])
        return f"council {step['council']} in {step['mode']} mode ({members})"
    return "branch"


def _repeat(step: Json) -> str:
    if not step["until"]:
        return f"repeat {step['max']} times"
    anyway = ", then go on regardless" * (step["on_exhausted"] == "continue")
    return f"repeat at most {step['max']} times, until {one_line(step['until'], 120)}{anyway}"


def _title(step: Json) -> str:
    return f"{step['node']}: {headline(step)}" if step["node"] else headline(step)


def _arm(arm: Json) -> str:
    return f"if {one_line(arm['if'], 120)}" if arm["if"] else "otherwise"


def tree(
    steps: list[Json], details: Callable[[Json], list[str]], indent: str = ""
) -> Iterator[str]:
    for index, step in enumerate(steps):
        fork, stem = ("└─ ", "   ") if index + 1 == len(steps) else ("├─ ", "│  ")
        is_arm = "kind" not in step
        below = step.get("arms") or step.get("steps") or []
        yield indent + fork + (_arm(step) if is_arm else _title(step))
        for line in () if is_arm else details(step):
            yield f"{indent}{stem}{'│' if below else ' '} {line}"
        yield from tree(below, details, indent + stem)


def mermaid(steps: list[Json]) -> str:
    chart = _Chart()
    chart.join(chart.sequence(steps, [("start", "")]), "done")
    return "\n".join(
        ["flowchart TD", "  start([start])", *chart.boxes, "  done([done])", *chart.edges]
    )


def _quoted(text: str) -> str:
    return (
        '"' + "".join(c if c.isalnum() or c in " .,:_-=!/()" else f"#{ord(c)};" for c in text) + '"'
    )


class _Chart:
    def __init__(self) -> None:
        self.boxes: list[str] = []
        self.edges: list[str] = []
        self._numbers = count(1)

    def _box(self, text: str, ends: _Ends, shape: str = "[]") -> str:
        name, half = f"n{next(self._numbers)}", len(shape) // 2
        self.boxes.append(f"  {name}{shape[:half]}{_quoted(text)}{shape[half:]}")
        self.join(ends, name)
        return name

    def join(self, ends: _Ends, target: str) -> None:
        self.edges += [
            f"  {end} -->{f'|{_quoted(label)}|' if label else ''} {target}" for end, label in ends
        ]

    def sequence(self, steps: list[Json], ends: _Ends) -> _Ends:
        for step in steps:
            if step["if"]:
                test = self._box(one_line(step["if"], 120), ends, "{}")
                ends = [*self._step(step, [(test, "yes")]), (test, "no")]
            else:
                ends = self._step(step, ends)
        return ends

    def _step(self, step: Json, ends: _Ends) -> _Ends:
        kind = step["kind"]
        if kind == "branch":
            fork = self._box(_title(step), ends, "{}")
            none = [(fork, "none")] if step["arms"][-1]["if"] else []
            return [
                end
                for arm in step["arms"]
                for end in self.sequence(arm["steps"], [(fork, _arm(arm))])
            ] + none
        if kind in ("repeat", "for_each"):
            loop = self._box(_title(step), ends, "{{}}")
            self.join(
                self.sequence(
                    step["steps"], [(loop, "each pass" if kind == "repeat" else "each item")]
                ),
                loop,
            )
            return [(loop, "done")]
        if not step.get("steps"):
            return [(self._box(_title(step), ends, "[//]" if kind == "approval" else "[]"), "")]
        self.boxes.append(f"  subgraph n{next(self._numbers)} [{_quoted(_title(step))}]")
        if kind == "child":
            ends = self.sequence(step["steps"], ends)
        else:
            ends = [end for inner in step["steps"] for end in self.sequence([inner], ends)]
        self.boxes.append("  end")
        return ends
