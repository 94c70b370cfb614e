"""Which steps' outputs a later step can be handed, as far as a plan tells before it runs."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from agister.plan import model
from agister.plan.expressions.references import chain
from agister.settings.formats.inputs import FromCollection

_ANY = "*"
_HOLDS_NO_TEXT = (["status"], ["output", "exit_code"])


class OutputReaders:
    """Tells whether a step's output is read. When in doubt, it says yes."""

    def __init__(self, plan: model.Plan | None = None) -> None:
        self._nodes = set(_read_nodes(plan)) if plan else set()

    def read(self, step: str) -> bool:
        """Take a step's full name. A reader of a group or a child workflow reads all its steps."""
        return not self._nodes.isdisjoint((_ANY, *step.split("/")))


def _read_nodes(plan: model.Plan) -> Iterator[str]:
    steps = list(model.steps_in(plan.steps))
    for step in steps:
        for expression in filter(None, (step.condition, *step.expressions())):
            yield from _named_in(expression.tree)
    for sequence in (plan.steps, *(step.inner for step in steps)):
        for earlier, step in pairwise(sequence):
            values = step.work.values if isinstance(step, model.CallStep) else {}
            if any(isinstance(source, FromCollection) for source in values.values()):
                yield from (each.node for each in (earlier, *earlier.inner))


def _named_in(tree: ast.AST) -> Iterator[str]:
    pending = [tree]
    while pending:
        node = pending.pop()
        match chain(node) if isinstance(node, ast.expr) else None:
            case ["steps", name, *fields] if fields not in _HOLDS_NO_TEXT:
                yield str(name)
            case ["loop", "previous", name, *fields] if fields != ["exit_code"]:
                yield str(name)
            case ["steps"] | ["loop"] | ["loop", "previous"]:
                yield _ANY
            case None:
                pending += ast.iter_child_nodes(node)
