"""One call, from its inputs to its patch."""

from collections.abc import Awaitable
from functools import partial
from typing import TYPE_CHECKING, Any

from agister.common.errors import RunError
from agister.common.jsonvalues import as_text
from agister.engine.agent import agent_cli, prompts
from agister.engine.agent.conversation import Conversation, describe_binding
from agister.engine.agent.output_repair import output_of
from agister.engine.agent.repository_instructions import instruction_files
from agister.engine.agent.session import AgentSession
from agister.engine.agent.verification import Verifier
from agister.engine.context import RunContext
from agister.engine.errors import without_flags
from agister.engine.history import EarlierCall
from agister.engine.images.given import image_inputs
from agister.engine.input_records import InputValue, record_inputs
from agister.engine.inputs import Values, with_defaults
from agister.engine.limits import Limits
from agister.engine.recorder import definitions_of, file_stem
from agister.engine.replay.keys import call_key
from agister.engine.servers.ledger import record_skill
from agister.engine.servers.own.connection import is_served
from agister.engine.skills.given import GivenSkills
from agister.engine.skills.reads import loaded
from agister.engine.steps import ask_values
from agister.engine.steps.companion import OWN_FAILURES, Companion
from agister.engine.steps.recorded_step import RecordedStep
from agister.engine.steps.scope import Frame, Outcome, Undecided
from agister.engine.workspace.workspace import Workspace
from agister.plan.expressions.evaluate import render, render_text
from agister.plan.expressions.references import Names
from agister.plan.model import CallStep
from agister.plan.resolved import AgentBinding, ResolvedProcess
from agister.record import events
from agister.record.run_folder import RunFolder
from agister.settings.formats.inputs import FromCollection, FromContext, Value

if TYPE_CHECKING:
    from agister.engine.guarding.call_guards import CallGuards


def check_pin(workspace: Workspace, work: ResolvedProcess, values: Values) -> None:
    """Require HEAD to be the revision that the process pins."""
    if not work.pins:
        return
    repository = workspace.need_git(f"process {work.name} pins its revision")
    name = work.process.workspace.revision
    head = repository.require_commit("HEAD")
    if name is None or (named := values.names["value"].get(name)) in (None, head):
        return
    if (pinned := repository.require_commit(as_text(named))) != head:
        cause = f"process {work.name} works on {pinned[:12]}, but HEAD is at {head[:12]}"
        raise RunError("worktree", cause, "check out that commit", "pass HEAD as the revision")


def render_env(env: dict[str, str], names: Names) -> dict[str, str]:
    return {name: render_text(value, names) for name, value in env.items()}


class CallRunner(RecordedStep):
    def __init__(
        self,
        run: RunContext,
        step: CallStep,
        name: str,
        frame: Frame,
        previous: Outcome,
        continued: AgentSession | None,
    ) -> None:
        """With `continued`, the call goes on after an earlier run's."""
        super().__init__(run, step, name, frame)
        self.step = step
        self.pins = step.work.pins
        self._work = step.work
        self._previous = previous
        self._continued = continued
        inherited = frame.sessions.get(step.session) if step.goes_on else None
        self._session = continued or inherited or AgentSession()
        self._recorded: set[str] = set()
        self._env: dict[str, str] = {}
        self._known = ""  # the conversation that it goes on from

    def prepare(self) -> dict[str, str]:
        run, work = self.run, self._work
        if self._session.needs:
            raise Undecided(self._session.needs)
        self._own = self._resolve_step_values()
        self._values = self._resolve_values()
        names = self._own.names if work.is_ask else self._values.names
        self._env = render_env(work.process.env, names)
        self._verify_env = render_env(work.verification.env if work.verification else {}, names)
        self._instruction = render_text(work.process.input.instruction or "", names)
        run.recorder.learn_secrets(self._env | self._verify_env)
        self._inputs = self._inputs_for(self.step.binding)
        rendered: dict[str, object] = {
            "its instruction": self._instruction,
            "its env": [self._env, self._verify_env],
        }
        if self.frame.companion:
            rendered["its schema"] = work.schema
        if subpath := run.request.agent_subpath:
            rendered["agent_subpath"] = subpath
        if self.step.fallback and (pinned := self._skills(self.step.fallback).pinned()):
            rendered["what its fallback is given"] = [[v.name, v.text] for v in pinned]
        if work.guards:
            from agister.engine.guarding.kept_rules import key_parts

            rendered |= key_parts(run, work)
        return call_key(
            self.step, self._inputs, rendered, self._session.transcript, run.workspace, self.before
        )

    def may_be_reused(self) -> bool:
        """A provider's session cannot be shared: another checkout would get only its transcript."""
        is_continued = self.step.session in self.frame.continued
        return self.frame.reusable and not (is_continued and self.run.request.shares)

    def _resolve_step_values(self) -> Values:
        """Take an ask's own values. A try that goes on from the same content keeps its own."""
        run, tried = self.run, self.last_try
        is_same = tried is not None and tried.call.content.before == self.before
        resumed = run.history.values(self.name) if is_same else {}
        values = ask_values.values_beside(run.inputs, self.step, self.frame.names, resumed)
        self._add_all(values, self._work.step_values)
        return values

    def _resolve_values(self) -> Values:
        run, inputs = self.run, self._work.process.input
        params = with_defaults(inputs.params, render(self.step.given, self._own.names))
        resumed = run.history.values(self.name) if self.last_try else {}
        values = Values(run.inputs, params, self._work, resumed)
        self._add_all(values, inputs.values)
        check_pin(run.workspace, self._work, values)
        return values

    def _add_all(self, values: Values, sources: dict[str, Value]) -> None:
        for name, source in sources.items():
            if isinstance(source, FromCollection) and self._previous.unknown:
                raise Undecided(self._previous.unknown)
            known = self._instructions_given() if isinstance(source, FromContext) else set()
            values.add(name, source, self._previous.output, known)

    def _instructions_given(self) -> set[str]:
        """Name the instruction files that the call has anyway, whichever agent answers it."""
        workspace, subpath = self.run.workspace, self.run.request.agent_subpath
        facts = (binding.profile.adapter.CAPABILITIES for binding in self.step.bindings)
        given = ({v.name for v in instruction_files(workspace, each, subpath)} for each in facts)
        return set.intersection(*given)

    def _inputs_for(self, binding: AgentBinding) -> list[InputValue]:
        work, profile = self._work, binding.profile
        values = [*ask_values.as_inputs(self._own, self.step), *self._values.resolved]
        texts = [self._instruction, *(value.text for value in values)] if self.run.images else []
        return [
            *values,
            *image_inputs(self.run.images, texts),
            *self._tool_guidance(binding),
            *(InputValue(name, "prompt", text) for name, text in work.texts.items()),
            *(
                InputValue(f"skill.{name}", "skill", text)
                for name, text in (profile.skills | work.skills).items()
            ),
            *self._skills(binding).pinned(),
            *instruction_files(
                self.run.workspace, profile.adapter.CAPABILITIES, self.run.request.agent_subpath
            ),
        ]

    def _tool_guidance(self, binding: AgentBinding) -> list[InputValue]:
        if (companion := self.frame.companion) is None:
            return []
        served = is_served(binding)
        name = "mcp_tools" if served else "tools"  # a fallback may get the other one
        return [InputValue(name, "tools", companion.guidance(served=served))]

    def _skills(self, binding: AgentBinding) -> GivenSkills:
        return GivenSkills(self.step, binding, self.run.store.home)

    def announce(self) -> None:
        run, process = self.run, None if self._work.is_ask else self._work.name
        binding = describe_binding(
            run.recorder, run.programs, self.step.binding, self._env, self.step.sandbox
        )
        self.emit_started(binding, process, definitions_of(self.step.documents), None)
        for warning in self.step.binding.permissions.warnings:
            self.run.recorder.warn(warning, self.name)

    async def perform(self) -> Outcome:
        outcome = await super().perform()
        if outcome.unknown or self.step.session not in self.frame.continued:
            return outcome
        recorder = self.run.recorder
        call = next(call for call in reversed(recorder.record.calls) if call.step == self.name)
        own = EarlierCall(call, RunFolder(recorder.record, recorder.journal.folder))
        return outcome._replace(session=self._session.after(recorder.run_id, own))

    async def work(self, outer: Limits) -> None:
        run, work = self.run, self._work
        if self.frame.companion:
            self.frame.companion.require_wanted()
        agent_cli.locate(self.step.binding.profile, run.programs)
        if run.history.may_supply_steps:  # otherwise admission has checked this
            await agent_cli.check_sandboxes(run.programs, [self.step.binding], outer)
        with outer.narrowed("the call", work.timeout, work.process.max_cost_usd) as limits:
            opening = partial(self._opening, results=await self._awaited_results(limits))
            conversation = Conversation(
                run, self.step, self.name, limits, self._env, opening, self._session_now()
            )
            conversation.input_files = [*self._own.files, *self._values.files]
            conversation.images = run.images
            conversation.companion = self.frame.companion
            try:
                await self._converse(conversation, limits)
            finally:
                self.foreign |= conversation.edited_meanwhile

    async def _awaited_results(self, limits: Limits) -> str | None:
        """Wait first, so that a resume pays for no turn in which the agent could only wait."""
        if not (self.frame.companion and self.last_try):
            return None
        with limits.timeout_suspended():
            results = await self.frame.companion.awaited_results()
        self.frame.companion.require_wanted()
        return results

    def _session_now(self) -> AgentSession:
        """Return the session that the first turn starts in, and save its inherited transcript."""
        run, session = self.run, self._session
        if self.last_try:
            session = session.after(run.recorder.run_id, self.last_try)
        if session.made_by and session.transcript:
            path = f"artifacts/history-{file_stem(self.name)}.txt"
            if history := run.recorder.write(path, session.transcript.encode(), self.name):
                run.recorder.emit(events.SessionInherited(history), self.name)
        self._known = session.transcript
        agent = self.step.binding.profile.name
        session = session.usable_by(agent, run.store, run.workspace, run.request)
        if session.opened_by:
            run.recorder.emit(events.SessionWasOpened(session.opened_by), self.name)
        return session

    def _opening(self, binding: AgentBinding, results: str | None) -> str:
        """Write the first message for an agent, and record the inputs in it."""
        work = self._work
        inputs = self._inputs if binding is self.step.binding else self._inputs_for(binding)
        if new := [value for value in inputs if value.name not in self._recorded]:
            record_inputs(self.run.recorder, new, self.name)
            self._recorded |= {value.name for value in new}
        skills = self._skills(binding)
        for folder in skills.named:
            record_skill(self.run.recorder, self.name, loaded(folder))
        for warning in skills.warnings():
            self.run.recorder.warn(warning, self.name)
        inputs = [*inputs, *skills.sections()]
        native = all(
            b.profile.adapter.CAPABILITIES.takes_schema(work.schema) for b in self.step.bindings
        )
        opening = prompts.first_message(work, self._instruction, inputs, show_schema=not native)
        message = self._going_on(opening) or opening
        return f"{message}\n{results}\n" if results else message

    def _going_on(self, opening: str) -> str | None:
        """Write the first message of a call that an earlier run left unfinished, if it is one."""
        call = self.last_try.call if self.last_try else None
        if call is None or not call.turns or call.result.error is None:
            return None
        # A turn that was cut off early may not have reached the provider's session at all.
        has_it = opening in self._known and any(turn.status == "completed" for turn in call.turns)
        return prompts.going_on(call.result.error.message, None if has_it else opening)

    async def _converse(self, conversation: Conversation, limits: Limits) -> None:
        run, verifier = self.run, self.verifier(limits)
        untouched = self._continued is None and self.before == run.workspace.logical
        if verifier:
            await run.workspace.in_thread(verifier.require_start)
            if verifier.verification.baseline and untouched:
                await verifier.baseline()
        guards, attempt = await self._guards(limits), 0
        answering = conversation.begin()
        while True:
            self.output = await self._output_of(conversation, answering)
            if self.frame.companion:
                await self._follow_up(self.frame.companion, conversation, limits)
            if guards and (repair := await guards.repair()):
                answering = conversation.say(repair, "guard_repair")
                continue
            attempt += 1
            if verifier is None or (repair := await verifier.repair_after(attempt)) is None:
                return
            answering = conversation.say(repair, "verification_repair")

    async def _output_of(self, conversation: Conversation, answering: Awaitable[str]) -> Any:
        recorder, check = self.run.recorder, self.frame.check
        return await output_of(recorder, self._work, self.name, conversation, answering, check)

    async def _follow_up(
        self, companion: Companion, conversation: Conversation, limits: Limits
    ) -> None:
        """Give the turns that the companion asks for. If one fails, an earlier answer may stand."""
        standing: tuple[Any, str | None] | None = None  # with the files that it speaks of
        while True:
            with limits.timeout_suspended():  # a move may wait for a person or other agents
                more = await companion.follow_up(self.output)
            if not more:
                return
            if companion.may_stand():
                standing = self.output, await self._own_content()
            try:
                self.output = await self._output_of(
                    conversation, conversation.say(more, "follow_up")
                )
            except RunError as error:
                is_own = error.kind in OWN_FAILURES and self.frame.limits.can_go_on_after(error)
                if not (is_own and standing and standing[1] == await self._own_content()):
                    raise
                self.output, why = standing[0], without_flags(error)
                message = f"its earlier answer stands, as a follow-up turn failed: {why}"
                self.run.recorder.warn(message, self.name)
                return

    async def _own_content(self) -> str | None:
        return await self.run.workspace.refresh() if self.step.writes else None

    async def _guards(self, limits: Limits) -> "CallGuards | None":
        if not (self._work.guard_names and self.step.writes) or self.run.overrides.is_test:
            return None
        from agister.engine.guarding.call_guards import CallGuards
        from agister.engine.guarding.start import start_of_change

        run = self.run
        since = await run.workspace.in_thread(
            lambda: start_of_change(run, self.before, self.last_try)
        )
        return CallGuards(run, self._work, self.name, limits, since)

    def verifier(self, limits: Limits) -> Verifier | None:
        if (verification := self._work.verification) is None:
            return None
        before = self.run.workspace.initial if self.run.request.continue_run else self.before
        quick = None
        if verification.quick and not self.run.overrides.is_test:
            from agister.engine.guarding.quick_check import QuickTests

            quick = QuickTests(self.run, self._work)
        return Verifier(
            request=self.run.request,
            history=self.run.history,
            recorder=self.run.recorder,
            workspace=self.run.workspace,
            programs=self.run.programs,
            overrides=self.run.overrides,
            name=self.name,
            limits=limits,
            verification=verification,
            env=self._env | self._verify_env,
            no_output=verification.no_output or self._work.process.stale.no_output,
            head=self.head,
            before=before or "",
            quick=quick,
        )
