"""Warn where a workflow's diff of the worktree is read after a step that changes the worktree."""

from collections.abc import Iterable, Mapping

from agister.plan import model
from agister.plan.cursor import Cursor
from agister.plan.expressions.parser import Expression, expressions_in, strings_in
from agister.plan.expressions.references import values_named
from agister.settings.formats.inputs import FromChanges

_TEMPLATE_FIELDS = ("ask", "with", "env", "stdin", "approve", "if", "values", "verify")


def warn_of_stale_diffs(top: Cursor, plan: model.Plan) -> None:
    values = plan.input.values.items()
    diffs = {name: v for name, v in values if isinstance(v, FromChanges) and not v.head}
    if diffs:
        finder = _Finder(top, diffs)
        writer = finder.sequence(plan.steps, None)
        finder.check(top.at("output"), expressions_in(plan.output), writer)


def _first_writer(step: model.Step) -> str | None:
    steps = model.steps_in([step], children=False)
    own = (s for s in steps if isinstance(s, model.LeafStep | model.ChildStep | model.CouncilStep))
    return next((each.node for each in own if each.writes), None)


class _Finder:
    def __init__(self, top: Cursor, diffs: Mapping[str, FromChanges]) -> None:
        self._top = top
        self._diffs = diffs

    def sequence(self, steps: list[model.Step], writer: str | None) -> str | None:
        """Check steps that follow `writer`, and return the first writer up to their end."""
        for step in steps:
            self._step(step, writer)
            writer = writer or _first_writer(step)
        return writer

    def _step(self, step: model.Step, writer: str | None) -> None:
        here = self._top.at(*step.path)
        self.check(here, filter(None, [step.condition]), writer)
        if isinstance(step, model.RepeatStep):  # a pass follows the writers of the one before
            writer = writer or _first_writer(step)
        own = step.work.step_values if isinstance(step, model.CallStep) else ()
        self.check(here, step.expressions(), writer, own)
        if isinstance(step, model.ForEachStep):
            self.sequence(step.steps, writer if step.forks else writer or _first_writer(step))
        elif isinstance(step, model.BranchStep):
            for arm in step.arms:
                self.sequence(arm.steps, writer)
        elif isinstance(step, model.GroupStep):
            for steps in ([each] for each in step.steps) if step.forks else [step.steps]:
                self.sequence(steps, writer)

    def check(
        self,
        here: Cursor,
        expressions: Iterable[Expression],
        writer: str | None,
        hidden: Iterable[str] = (),
    ) -> None:
        for expression in expressions if writer else ():
            for name in sorted(values_named([expression]).difference(hidden) & self._diffs.keys()):
                message = (
                    f"value.{name} is taken when the workflow starts, "
                    f"so it lacks what step {writer} changes"
                )
                field = _field_with(here, expression)
                field.warn(message, self._fix(name, is_ask="ask" in _fields(here)))

    def _fix(self, name: str, *, is_ask: bool) -> str:
        diff = self._diffs[name]
        tag = diff.__struct_config__.tag
        same = "" if diff == type(diff)() else ", with the same fields as the workflow's"
        values = f"values: {{{name}: {{source: {tag}}}}}{same}"
        if is_ask:
            return f"to take it as this step starts, give the step {values}"
        return f"to take it later, read it in an ask or a process that has {values}"


def _fields(here: Cursor) -> dict[str, object]:
    assert here.document.node
    return {
        name: node.plain() for name, node in here.document.node.nearest(here.path).fields.items()
    }


def _field_with(here: Cursor, expression: Expression) -> Cursor:
    """Point at the field of a step that holds the expression, or else at the step."""
    fields = _fields(here)
    for name in _TEMPLATE_FIELDS:
        if any(expression.source in text for _, text in strings_in(fields.get(name))):
            return here.at(name)
    return here
