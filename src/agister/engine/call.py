"""One call, from its inputs to its patch."""

from typing import Any, NamedTuple

from agister.common.errors import RunError
from agister.common.jsonvalues import as_text
from agister.common.text import listing
from agister.engine import message
from agister.engine.answers import output_of
from agister.engine.context import Run, definitions_of, file_stem
from agister.engine.conversation import Conversation, Session, describe_binding
from agister.engine.inputs import Value, Values, with_defaults
from agister.engine.instructions import instruction_files
from agister.engine.keeping import record_inputs
from agister.engine.limits import Limits
from agister.engine.verification import Verifier, committed_error
from agister.engine.workspace import Workspace
from agister.plan.expressions import Names, render, render_text
from agister.plan.model import Binding, CallStep, Work
from agister.record import events
from agister.record.journal import storage_error

_LONG_OUTPUT = 64 * 1024


class Outcome(NamedTuple):
    output: Any = None
    error: RunError | None = None

    @property
    def status(self) -> str:
        return self.error.status if self.error else "completed"


def check_pin(workspace: Workspace, work: Work, values: Values) -> None:
    if not work.pins:
        return
    repository = workspace.need_git(f"process {work.name} pins its revision")
    name = work.process.workspace.revision
    head = repository.require_commit("HEAD")
    if name is None or (named := values.names["value"].get(name)) in (None, head):
        return
    if (pinned := repository.require_commit(as_text(named))) != head:
        said = f"process {work.name} works on {pinned[:12]}, but HEAD is at {head[:12]}"
        raise RunError("worktree", f"{said}; check out that commit, or pass HEAD as the revision")


def render_env(env: dict[str, str], names: Names) -> dict[str, str]:
    return {name: render_text(value, names) for name, value in env.items()}


class Call:
    def __init__(self, run: Run, step: CallStep, name: str, session: Session | None) -> None:
        """With a `session`, the call goes on after an earlier run's."""
        self._run = run
        self._step = step
        self._work = step.work
        self._name = name
        self._session = session
        self._head = run.workspace.head
        self._before = run.workspace.current
        self._recorded: set[str] = set()
        self._output: Any = None

    async def make(self, scope: Names, collection: Any, outer: Limits) -> Outcome:
        run, work = self._run, self._work
        error = None
        try:
            values = self._values(scope, collection)
            env = render_env(work.process.env, values.names)
        except RunError as refusal:
            error, env = refusal, {}
        run.redactor = run.redactor.including(env)
        binding = describe_binding(run, self._step.binding, env)
        definitions = definitions_of(self._step.documents)
        started = events.CallStarted(
            work.name, binding, definitions, self._head, work.pins, self._before
        )
        run.emit(started, self._name)
        for warning in self._step.binding.permissions.warnings:
            run.warn(warning, self._name)
        try:
            if error is None:
                with outer.narrowed("the call", work.timeout, work.process.max_cost_usd) as limits:
                    await self._converse(values, env, limits)
        except RunError as failure:
            error = failure
        except OSError as failure:
            error = storage_error(failure)
        return await self._finish(error)

    def _values(self, scope: Names, collection: Any) -> Values:
        inputs = self._work.process.input
        params = with_defaults(inputs.params, render(self._step.given, scope))
        values = Values(self._run, params, self._work.forms)
        for name, source in inputs.values.items():
            values.add(name, source, collection)
        check_pin(self._run.workspace, self._work, values)
        return values

    def _opening(self, values: Values, binding: Binding) -> str:
        work, profile = self._work, binding.profile
        skills = profile.skills | work.skills
        inputs = [
            *values.resolved,
            *(Value(name, "prompt", text) for name, text in work.texts.items()),
            *(Value(f"skill.{name}", "skill", text) for name, text in skills.items()),
            *instruction_files(self._run.workspace.root, profile.adapter.FACTS),
        ]
        if new := [value for value in inputs if value.name not in self._recorded]:
            record_inputs(self._run, new, self._name)
            self._recorded |= {value.name for value in new}
        instruction = render_text(work.process.input.instruction or "", values.names)
        native = all(b.profile.adapter.takes_schema(work.schema) for b in self._step.bindings)
        return message.first_message(work, instruction, inputs, show_schema=not native)

    async def _converse(self, values: Values, env: dict[str, str], limits: Limits) -> None:
        run, work, name = self._run, self._work, self._name
        session = self._session or Session()
        talk = Conversation(
            run, self._step, name, limits, env, lambda b: self._opening(values, b), session
        )
        verifier = self._verifier(values, env, limits)
        if verifier and verifier.verification.baseline and self._session is None:
            await verifier.baseline()
        self._output = await output_of(run, work, name, talk, talk.begin())
        attempt = 1
        while verifier and (repair := await verifier.repair_after(attempt)):
            attempt += 1
            self._output = await output_of(
                run, work, name, talk, talk.say(repair, "verification_repair")
            )

    def _verifier(self, values: Values, env: dict[str, str], limits: Limits) -> Verifier | None:
        if (verification := self._work.verification) is None:
            return None
        before = self._run.workspace.first if self._session else self._before
        return Verifier(
            run=self._run,
            name=self._name,
            limits=limits,
            verification=verification,
            env=env | render_env(verification.env, values.names),
            no_output=verification.no_output or self._work.process.stale.no_output,
            head=self._head,
            before=before or "",
        )

    async def _finish(self, error: RunError | None) -> Outcome:
        run, name, workspace = self._run, self._name, self._run.workspace
        before, after, patch, changed = self._before, None, None, []
        try:
            after = await workspace.refresh()
            changed = workspace.changed(before, after)
            found = self._judge(changed)
            error = error or found
        except RunError as failure:
            error = error or failure
        if changed and before and after:
            patch = run.write(
                f"patches/{name}.patch",
                lambda f: workspace.objects.write_patch(before, after, f),
                name,
            )
        if error:
            error = RunError(error.kind, str(error), step=name)
            if error.status == "refused" and self._has_worked():
                error.status = "failed"
        outcome = Outcome(self._output, error)
        shown = self._output
        if len(text := as_text(shown)) > _LONG_OUTPUT:
            kind = "txt" if isinstance(shown, str) else "json"
            if run.keep(f"output-{file_stem(name)}.{kind}", text.encode(), name):
                shown = None
        run.emit(
            events.StepEnded(outcome.status, run.error(error), shown, after, patch, changed), name
        )
        return outcome

    def _has_worked(self) -> bool:
        own = (call for call in self._run.journal.record.running if call.step == self._name)
        return any(turn.exit_code is not None for call in own for turn in call.turns)

    def _judge(self, changed: list[str]) -> RunError | None:
        head, pins = self._run.workspace.head, self._work.pins
        if head != self._head and pins:
            self._run.emit(events.WorktreeCommitted(self._head, head), self._name)
            return committed_error(self._head, head)
        if not changed or self._step.writes:
            return None
        said = f"the worktree changed while this reader ran ({listing(changed)})"
        if pins:
            return RunError(
                "content_changed", f"{said}; run it again while nothing else writes there"
            )
        self._run.warn(f"{said}, so its answer may be out of date", self._name)
        return None
