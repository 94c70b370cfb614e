"""A workflow's steps as a tree, and as a Mermaid flowchart."""

from collections.abc import Callable, Iterator
from itertools import count

from agister.common.text import one_line
from agister.plan.step_view import Json, StepView

_Ends = list[tuple[str, str]]  # the boxes that lead on to the next step, each with its edge's label


def tree(
    steps: list[StepView], details: Callable[[Json], list[str]], indent: str = ""
) -> Iterator[str]:
    for step in steps:
        fork, stem = ("└─ ", "   ") if step is steps[-1] else ("├─ ", "│  ")
        yield indent + fork + step.title
        for line in () if step.kind == "arm" else details(step.data):
            yield f"{indent}{stem}{'│' if step.children else ' '} {line}"
        yield from tree(step.children, details, indent + stem)


def mermaid(steps: list[StepView]) -> str:
    chart = _Chart()
    chart.join(chart.sequence(steps, [("start", "")]), "done")
    lines = ["flowchart TD", "  start([start])", *chart.boxes, "  done([done])", *chart.edges]
    return "\n".join(lines)


def _quoted(text: str) -> str:
    escaped = "".join(c if c.isalnum() or c in " .,:_-=!/()" else f"#{ord(c)};" for c in text)
    return f'"{escaped}"'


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
        for end, label in ends:
            arrow = f"-->|{_quoted(label)}|" if label else "-->"
            self.edges.append(f"  {end} {arrow} {target}")

    def sequence(self, steps: list[StepView], ends: _Ends) -> _Ends:
        """Draw the steps one after another, following `ends`. Return their own loose ends."""
        for step in steps:
            if step.condition:
                test = self._box(one_line(step.condition, 120), ends, "{}")
                ends = [*self._step(step, [(test, "yes")]), (test, "no")]
            else:
                ends = self._step(step, ends)
        return ends

    def _step(self, step: StepView, ends: _Ends) -> _Ends:
        if not step.children:
            return [(self._box(step.title, ends, "[//]" if step.kind == "approval" else "[]"), "")]
        if step.layout == "choice":
            fork = self._box(step.title, ends, "{}")
            none = [(fork, "none")] if step.children[-1].condition else []
            arms = (self.sequence(arm.children, [(fork, arm.headline)]) for arm in step.children)
            return [end for arm in arms for end in arm] + none
        if step.layout == "loop":
            loop = self._box(step.title, ends, "{{}}")
            self.join(self.sequence(step.children, [(loop, step.loop_label)]), loop)
            return [(loop, "done")]
        self.boxes.append(f"  subgraph n{next(self._numbers)} [{_quoted(step.title)}]")
        if step.layout == "sequence":
            ends = self.sequence(step.children, ends)
        else:
            ends = [end for child in step.children for end in self.sequence([child], ends)]
        self.boxes.append("  end")
        return ends
