"""Hold a call's turns with its agent, and recover from stalls, faults and lack of capacity."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import msgspec

from agister.common.errors import RunError
from agister.common.exact_text import exact_bytes, readable
from agister.common.images import Image
from agister.common.secrets.redactor import MARK, is_secret_name
from agister.common.text import listing, one_line
from agister.common.threads import in_thread
from agister.engine.agent import agent_cli, prompts
from agister.engine.agent.capacity_fallback import Capacity
from agister.engine.agent.session import AgentSession
from agister.engine.agent.stall import Staleness
from agister.engine.agent.turn import TurnResult, TurnRunner
from agister.engine.agent.turn_budget import TurnBudget
from agister.engine.context import PendingRun
from agister.engine.errors import without_flags
from agister.engine.images.given import GivenImage, images_in
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.engine.recorder import Recorder
from agister.engine.sandbox.turns import enclosure_of
from agister.engine.servers.connections import connections
from agister.engine.servers.own.connection import with_own_server
from agister.engine.skills.copies import lay_out
from agister.engine.skills.given import GivenSkills
from agister.engine.skills.reads import SkillReads
from agister.engine.steps.companion import Companion
from agister.engine.tool_policy.policy import ToolPolicy
from agister.plan.model import CallStep
from agister.plan.resolved import AgentBinding
from agister.plan.sandbox.rules import rules_of
from agister.plan.tool_asking import decides_calls, stops_search
from agister.record import events
from agister.record import model as types
from agister.runtimes.protocol import TurnFault, TurnRequest
from agister.settings.formats.sandbox import SandboxSettings

if TYPE_CHECKING:
    from agister.engine.capacity.queue import HomeQueue, Place

# Bytes of the conversation that a new session is given. No CLI tells the size of its context.
_MAX_HISTORY = 400_000
_MIN_HISTORY = 40_000
_CUT_OFF = "Your last turn was cut off by the provider. Go on from where you stopped."
_CUT_AT_SHARE = "Your last turn was stopped at its cost limit. Go on from where you stopped."


def env_for_event(recorder: Recorder, declared: dict[str, str]) -> dict[str, str]:
    redactor = recorder.redactor.including(declared)
    return {
        name: MARK if is_secret_name(name) else redactor.redact_all(value)[:2000]
        for name, value in declared.items()
    }


def describe_binding(
    recorder: Recorder,
    programs: Programs,
    binding: AgentBinding,
    env: dict[str, str],
    sandbox: SandboxSettings | None,
) -> types.Binding:
    profile, agent = binding.profile, binding.profile.agent
    return types.Binding(
        agent=profile.name,
        runtime=agent.runtime,
        runtime_version=programs.versions.get(profile.command),
        model=None if agent.script else agent.model,
        model_family=agent.model_family,
        effort=agent.effort,
        plan=binding.permissions,
        environment=env_for_event(recorder, agent.env | env),
        sandbox=rules_of(sandbox),
    )


class Conversation:
    def __init__(
        self,
        run: PendingRun,
        step: CallStep,
        name: str,
        limits: Limits,
        env: dict[str, str],
        opening: Callable[[AgentBinding], str],
        session: AgentSession,
    ) -> None:
        """`opening` gives the first message for an agent, and records its inputs."""
        self._recorder, self._control, self._programs = run.recorder, run.control, run.programs
        self._workspace, self._progress = run.workspace, run.progress
        self._home = run.store.home
        self._subpath = run.request.agent_subpath
        self._run = run
        self._step = step
        self._name = name
        self._limits = limits
        self._env = env
        self._opening = opening
        self._session = session
        self._binding = step.binding
        self._before = self._workspace.logical
        self._turns = 0
        self._tries = 1
        self._has_spoken = False
        self._has_replaced_session = False
        self._capacity = Capacity(step, limits)
        self._budget = TurnBudget(limits, step.work)
        self._went_stale: list[Staleness] = []
        self._sandbox = None if run.overrides.is_test else step.sandbox
        self.input_files: list[Path] = []  # that a sandbox lets the agent read
        self.images: list[GivenImage] = []  # all of the run's
        self.companion: Companion | None = None  # whose tools are served over MCP
        self.edited_meanwhile = False  # by someone else, while this call waited

    async def begin(self) -> str:
        return await self.say(self._opening(self._binding), "first")

    async def say(self, text: str, kind: str) -> str:
        """Send a message and return the answer, with retries. Raises once no turn may be tried."""
        while True:
            was_resumed = self._resumes()
            result = await self._turn(text, kind)
            if result.error is None:
                self._remember(text, result)
                return result.answer or ""
            if result.error.kind == "invalid_output":
                self._remember(text, result)
                raise result.error
            if result.stale:
                self._allow_recovery(result.stale, result.error)
                self._remember(text, result)
                recover = self._step.work.process.stale.recover
                cause = f"Your last turn was stopped because {result.stale.what}."
                text, kind = prompts.follow_up(cause, recover.instruction), "recovery"
                continue
            if self._budget.was_cut_at_share(result):
                self._remember(text, result)
                self._recorder.warn("a turn stopped at its share of the budget", self._name)
                text = prompts.follow_up(_CUT_AT_SHARE)
            elif result.fault and result.fault.kind == "capacity":
                if result.used_tools:
                    self._remember(text, result)
                    text = prompts.follow_up(_CUT_OFF)
                fell_back = await self._wait_or_fall_back(result.fault, result.error)
                if fell_back and not self._has_spoken:
                    text = self._opening(self._binding)
            else:
                may_replace = self._may_replace_session(result, was_resumed=was_resumed)
                # A fault that may pass is first retried in the session, which knows more.
                is_dead = result.session is None or (result.fault and result.fault.context_full)
                if (may_replace and is_dead) or not await self._may_retry(result.error):
                    if not may_replace:
                        raise result.error
                    text = self._replace_session(text, result)
            kind = "retry"

    def _resumes(self) -> bool:
        return (
            self._binding.profile.adapter.CAPABILITIES.keeps_session
            and self._session.id is not None
        )

    def _may_replace_session(self, result: TurnResult, *, was_resumed: bool) -> bool:
        """Tell whether a new session may be tried.

        Each CLI words a broken session differently, so any provider fault counts.
        """
        filled_up = result.used_tools and result.fault is not None and result.fault.context_full
        is_faulty = result.error is not None and result.error.kind == "provider"
        has_history = was_resumed or filled_up
        return is_faulty and has_history and not (result.is_final or self._has_replaced_session)

    def _replace_session(self, text: str, result: TurnResult) -> str:
        """Leave the session for a new one, and return the message to send after the transcript."""
        session, old = self._session, self._session.id or result.session
        self._has_replaced_session = True
        if not session.id:  # it filled up within its first turn
            self._remember(text, result)
            text = prompts.follow_up(_CUT_OFF)
        room = _MAX_HISTORY
        if result.session:  # it opened and then failed, perhaps because it is full
            room = max(min(len(session.transcript), room) // 2, _MIN_HISTORY)
        history = prompts.shortened(session.transcript, room)
        extent = "so far" if history == session.transcript else "so far, less its middle"
        session.id = session.totals = None
        session.transcript = history + prompts.NEW_SESSION
        why = without_flags(result.error) if result.error else ""
        message = f"session {old} cannot go on ({one_line(why, 300)})"
        self._recorder.warn(
            f"{message}, so a new one is given the conversation {extent}", self._name
        )
        return text

    def _with_history(self, text: str) -> str:
        """Put the transcript before `text`, shortened to what the runtime accepts."""
        facts, session = self._binding.profile.adapter.CAPABILITIES, self._session
        if limit := facts.max_message_bytes or facts.max_message_chars:
            room = limit - len(exact_bytes(text))
            if (history := prompts.shortened(session.transcript, room)) != session.transcript:
                session.transcript = history
                self._recorder.warn("the conversation so far is cut to fit one message", self._name)
        return session.transcript + text

    @asynccontextmanager
    async def _waiting(self) -> AsyncIterator[None]:
        """Stop the call's timeout during a wait, and notice edits that others make meanwhile."""
        before = await self._workspace.refresh()
        try:
            with self._limits.timeout_suspended():
                yield
        finally:
            self.edited_meanwhile |= await self._workspace.refresh() != before

    def _remember(self, text: str, result: TurnResult) -> None:
        session = self._session
        self._has_spoken = True
        session.transcript += prompts.answered(text, result.answer)
        session.id = result.session or session.id
        session.totals = result.totals or session.totals

    @asynccontextmanager
    async def _place(self) -> AsyncIterator[tuple[Path, tuple[str, ...]]]:
        """Yield the folder in which a turn starts, and the agent's command as seen from there."""
        root = self._workspace.root
        command = self._programs.agent_command(self._binding.profile.command)
        if not self._subpath:
            yield root, command
            return
        from agister.engine.agent.subpath import from_root, pinned

        async with pinned(root, self._subpath) as directory:
            yield directory, from_root(command, root)

    async def _turn(self, text: str, kind: str) -> TurnResult:
        """Take a turn, once no pause keeps it back and there is money and room for it."""
        limits, profile = self._limits, self._binding.profile
        while True:
            while self._control.is_paused(self._name):
                async with self._waiting():
                    await self._control.unpaused(limits, self._name)
            with self._budget.reserving(profile) as reservation:
                if reservation and not reservation.granted.is_set():
                    self._recorder.emit(events.BudgetWait(), self._name)
                    async with self._waiting():
                        await limits.wait_for(reservation.granted)
                    self._require_still_wanted()
                limits.check()
                if self._control.is_paused(self._name):
                    continue
                queue = self._run.home_share.queue(self._recorder)
                with self._budget.queueing(queue, self._name, profile) as place:
                    if queue and place and not await self._wait_in(queue, place):
                        continue
                    env = place.env if place else {}
                    result = await self._run_turn(text, kind, self._budget.cap(), env)
                    self._budget.note(profile, result)
                    return result

    async def _wait_in(self, queue: "HomeQueue", place: "Place") -> bool:
        """Wait until the place is live. Returns False at a pause, which gives the place up."""
        with self._limits.timeout_suspended(), place.explaining_timeout(self._limits):
            await queue.look(place, self._limits)
            if not place.is_live:
                async with self._waiting():
                    while not (place.is_live or self._control.is_paused(self._name)):
                        self._require_still_wanted()
                        queue.announce(place)
                        await queue.wait_a_moment(place, self._limits)
                self._require_still_wanted()
        self._limits.check()
        return place.is_live and not self._control.is_paused(self._name)

    def _require_still_wanted(self) -> None:
        """Do not begin a call whose group failed while it waited for money or room."""
        self._limits.check()
        self._limits.usd_left()
        if not self._turns and self._control.is_in_failed_group(self._name):
            raise RunError("cancelled", "it was not started, as a step beside it failed")

    async def _run_turn(
        self, text: str, kind: str, max_usd: float | None, env: dict[str, str]
    ) -> TurnResult:
        profile, session, resumes = self._binding.profile, self._session, self._resumes()
        self._turns += 1
        if messages := self._control.messages_for(self._name):
            self._recorder.emit(events.MessagesSent(list(messages)), self._name)
            text = prompts.with_messages(text, messages.values())
        permissions, declared = self._binding.permissions, profile.agent.env | self._env
        named = self._sandbox.env if self._sandbox else ()
        own_env = self._programs.turn_env(self._name, profile, declared, named)
        skills = GivenSkills(self._step, self._binding, self._home).readable
        copies = await in_thread(lambda: lay_out(self._home, skills)) if skills else ()
        message = readable(text if resumes else self._with_history(text))
        async with self._place() as (cwd, command):
            with TemporaryDirectory(dir=self._recorder.scratch, ignore_cleanup_errors=True) as own:
                servers = connections(self._binding, self._programs, self._recorder)
                turn = TurnRequest(
                    message=message,
                    images=self._images_for(message),
                    step=self._name,
                    number=self._turns,
                    cwd=cwd,
                    scratch=Path(own),
                    env=own_env | env | {"PWD": str(cwd)},
                    command=command,
                    model=profile.agent.model,
                    effort=profile.agent.effort,
                    primitives=tuple(permissions.primitives),
                    granted=frozenset(permissions.granted) - self._binding.servers_only,
                    servers=with_own_server(servers, self.companion, self._binding, Path(own)),
                    schema=self._step.work.schema,
                    session=session.id if resumes else None,
                    totals=session.totals if resumes else None,
                    max_cost_usd=max_usd,
                    script=msgspec.to_builtins(profile.agent.script),
                    declared=frozenset(declared),
                    also_reads=copies,
                    team_hooks=profile.inherited.hooks,
                    subagents=profile.inherited.subagents,
                    asks=decides_calls(self._step.work.process.tools),
                    asks_before_search=stops_search(self._step.work.process.tools),
                    root=self._workspace.root,
                    is_sandboxed=self._sandbox is not None,
                    main_checkout=self._workspace.main_checkout,
                    forked_from=self._workspace.origin.root if self._workspace.parent else None,
                )
                for warning in agent_cli.left_out(profile, turn.place, guards=True):
                    self._recorder.warn_once(warning)
                exchange = await in_thread(lambda: profile.adapter.start(turn))  # it may run git
                runner = TurnRunner(
                    self._recorder,
                    self._programs,
                    self._progress,
                    self._binding,
                    turn,
                    exchange,
                    kind,
                    SkillReads(self._home, skills),
                    ToolPolicy(self._run, self._step.work, self._binding, turn),
                    self.companion,
                )
                enclosure = enclosure_of(
                    self._sandbox, self._binding, turn, exchange, self.input_files
                )
                result = await runner.run(self._limits, self._step.work.process.stale, enclosure)
        if resumes:
            session.totals = result.totals or session.totals
        return result

    def _images_for(self, message: str) -> tuple[Image, ...]:
        images, profile = images_in(message, self.images), self._binding.profile
        if not images or profile.adapter.CAPABILITIES.takes_images:
            return images
        names = listing(one_line(image.name, 200) for image in images)
        cause = f"the runtime {profile.agent.runtime} takes no images"
        self._recorder.warn_once(f"{cause}, so agent {profile.name} is not shown {names}")
        return ()

    def _allow_recovery(self, stale: Staleness, error: RunError) -> None:
        """Raise `error` if recoveries are used up, or the turn stalled in the same way before."""
        budget = self._step.work.process.stale.recover.max_resumes
        allowed = len(self._went_stale) < budget and stale not in self._went_stale
        self._went_stale.append(stale)
        self._recorder.emit(events.TurnStale(stale.limit, stale.what, allowed), self._name)
        if not allowed:
            raise error

    async def _may_retry(self, error: RunError) -> bool:
        if error.kind != "provider" or self._tries >= self._step.work.process.retry.max_attempts:
            return False
        self._tries += 1
        return await self._workspace.refresh() == self._before

    async def _wait_or_fall_back(self, fault: TurnFault, error: RunError) -> bool:
        """Wait for capacity, or switch to the fallback agent. Returns whether it switched."""
        if (seconds := self._capacity.next_wait(fault)) is not None:
            self._recorder.emit(events.CapacityWait(seconds, without_flags(error)), self._name)
            async with self._waiting():
                await self._limits.sleep(seconds)
            return False
        fallback = self._capacity.fall_back(error)
        await agent_cli.check_sandboxes(self._programs, [fallback], self._limits)
        self._binding = fallback
        self._session.id = self._session.totals = None
        described = describe_binding(
            self._recorder, self._programs, fallback, self._env, self._step.sandbox
        )
        self._recorder.emit(events.AgentFallback(described, without_flags(error)), self._name)
        for warning in fallback.permissions.warnings:
            self._recorder.warn(warning, self._name)
        return True
