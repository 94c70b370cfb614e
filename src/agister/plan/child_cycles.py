"""Find cycles among child workflows, and an order in which to plan them.

It reads the files before any workflow is planned, so a workflow's problems do not depend on which
other was planned first.
"""

from collections import deque
from collections.abc import Container, Iterator

from agister.settings.catalog import Settings
from agister.settings.files import Ref
from agister.settings.formats.workflow import Step


class WorkflowGraph:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._children: dict[str, list[str]] = {}
        self._cycles: dict[tuple[str, str], list[str]] = {}

    def children(self, name: str) -> list[str]:
        if name not in self._children:
            document = self._settings.get(Ref("workflow", name))
            steps = document and document.value and document.value.steps
            named = dict.fromkeys(_workflows_in(steps or []))
            self._children[name] = [n for n in named if self._settings.get(Ref("workflow", n))]
        return self._children[name]

    def innermost_first(self, ref: Ref, done: Container[Ref]) -> Iterator[Ref]:
        """Yield a document after the child workflows that are not `done`, without recursion."""
        children = self.children(ref.name) if ref.kind == "workflow" else []
        seen, stack = {ref}, [(ref, iter(children))]
        while stack:
            waiting = (Ref("workflow", name) for name in stack[-1][1])
            child = next((each for each in waiting if each not in seen and each not in done), None)
            if child is None:
                yield stack.pop()[0]
            else:
                seen.add(child)
                stack.append((child, iter(self.children(child.name))))

    def cycle(self, parent: str, child: str) -> list[str]:
        """Return the shortest cycle from `parent` through `child`, or [] if there is none."""
        if (parent, child) not in self._cycles:
            way = self._way(child, parent)
            self._cycles[parent, child] = way and [parent, *way]
        return self._cycles[parent, child]

    def _way(self, start: str, end: str) -> list[str]:
        came_from, pending = {start: start}, deque([start])
        while pending and end not in came_from:
            name = pending.popleft()
            fresh = [child for child in self.children(name) if child not in came_from]
            came_from |= dict.fromkeys(fresh, name)
            pending += fresh
        way = [end] if end in came_from else []
        while way and way[-1] != start:
            way.append(came_from[way[-1]])
        return way[::-1]


def _workflows_in(steps: list[Step]) -> Iterator[str]:
    for step in steps:
        if step.uses and step.uses.startswith("workflow:"):
            yield step.uses.removeprefix("workflow:")
        yield from _workflows_in(step.inner)
