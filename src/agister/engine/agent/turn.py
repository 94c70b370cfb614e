"""One turn: start the agent's program, record what it reports, and end it."""

import errno
from typing import Any, NamedTuple

from msgspec import structs

from agister.common.errors import RunError, reason
from agister.common.jsonvalues import MAX_DEPTH, as_text, is_deeper_than, map_strings
from agister.common.text import listing, one_line, shorten
from agister.common.threads import in_thread
from agister.engine.agent.stall import Staleness, StallDetector
from agister.engine.agent.turn_outcome import outcome_of
from agister.engine.context import Progress
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.engine.recorder import Recorder, file_stem
from agister.engine.sandbox.enclosure import Enclosure
from agister.engine.servers.ledger import record_skill
from agister.engine.servers.own.listener import serving
from agister.engine.servers.watch import ServerWatch
from agister.engine.skills.reads import SkillReads
from agister.engine.steps.companion import Companion
from agister.engine.tool_policy.gate import ToolGate
from agister.engine.tool_policy.policy import ToolPolicy
from agister.plan.resolved import AgentBinding
from agister.record import events
from agister.record.model import Artifact, Cost, Tokens
from agister.runtimes import protocol
from agister.runtimes.protocol import Exchange, TurnFault, TurnReport, TurnRequest, Usage
from agister.settings.formats.agent import Prices
from agister.settings.formats.process import Stale
from agister.supervisor.capture import BoundedLog, Lines
from agister.supervisor.process import Program, StdinQueue

_MAX_NOTICES = 10


class TurnResult(NamedTuple):
    answer: str | None
    error: RunError | None
    fault: TurnFault | None  # what the runtime said of the error
    stale: Staleness | None
    session: str | None
    totals: Usage | None
    used_tools: bool
    is_final: bool  # a new session would fail in the same way
    usd: float | None


def cost_of(usage: Usage, prices: Prices | None) -> Cost:
    tokens = Tokens(usage.input, usage.cached, usage.output)
    if usage.usd is None and prices and usage.input is not None and usage.output is not None:
        cached = (usage.cached or 0) * (prices.input if prices.cached is None else prices.cached)
        usd = round((usage.input * prices.input + cached + usage.output * prices.output) / 1e6, 10)
        return Cost(usd, usd, True, tokens)
    usd_reported = None if usage.usd is None else round(usage.usd, 10)
    return Cost(usd_reported, usd_reported or 0.0, False, tokens)


def start_failure(program: Program, error: OSError | ValueError) -> RunError:
    if isinstance(error, ValueError) or error.errno == errno.E2BIG:
        cause = "a value in env is too long for the system, or holds a NUL character"
        return RunError("input", f"cannot start {program.argv[0]}: {cause}", "pass it as an input")
    fix = "check that it is executable, and that its #! line names a program that exists"
    return RunError("runtime", f"cannot start {program.argv[0]} ({reason(error)})", fix)


class TurnRunner:
    def __init__(
        self,
        recorder: Recorder,
        programs: Programs,
        progress: Progress,
        binding: AgentBinding,
        turn: TurnRequest,
        exchange: Exchange,
        kind: str,
        skills: SkillReads,
        policy: ToolPolicy,
        companion: Companion | None = None,
    ) -> None:
        self._companion = companion
        self._policy = policy
        self._recorder = recorder
        self._programs = programs
        self._progress = progress
        self._profile = profile = binding.profile
        self._turn = turn
        self._kind = kind
        self._skills = skills
        self._must_answer = (
            binding.permissions.role == "reader" and profile.adapter.CAPABILITIES.is_model
        )
        self._exchange = exchange
        self._env = {**turn.env, **self._exchange.env}
        self._redactor = self._recorder.redactor.including(self._env)
        self._stem = f"{file_stem(turn.step)}-{turn.number}"
        self._session: str | None = None
        self._model: str | None = None
        self._wrong_session: RunError | None = None
        self._stdin = StdinQueue()
        self._used_tools = False
        self._servers = ServerWatch(recorder, turn)
        self._denied: list[str] = []
        self._notices: set[str] = set()

    def _emit(self, event: events.Event) -> None:
        self._recorder.emit(event, self._turn.step)

    def _warn(self, message: str) -> None:
        self._recorder.warn(message, self._turn.step)

    def _save(self, what: str, data: bytes) -> Artifact | None:
        return self._recorder.write(f"artifacts/{what}-{self._stem}.txt", data, self._turn.step)

    def _clean(self, text: str, limit: int = 300) -> str:
        # Cut after redacting, or half of a secret could be left.
        return shorten(self._redactor.redact_all(text[: limit + 16_384]), limit)

    async def run(self, limits: Limits, stale: Stale, enclosure: Enclosure | None) -> TurnResult:
        turn = self._turn
        message = turn.message.encode()
        self._check_size(message)
        await self._probe_servers()
        kept = self._save("message", message)
        argv = [self._clean(word, 2000) for word in self._exchange.argv]
        self._emit(events.TurnStarted(turn.number, self._kind, kept, argv, turn.session))
        self._on(self._exchange.opening)
        program = Program(self._exchange.argv, turn.cwd, self._env, self._stdin)
        stderr = BoundedLog()
        with limits.narrowed() as self._limits:
            self._stall = StallDetector(self._limits, stale)
            self._gate = ToolGate(
                self._policy, self._exchange, self._on, self._servers.decided, self._stall, limits
            )
            try:
                own_server = serving(self._companion, turn, self._gate, self._recorder)
                async with self._gate.open(self._limits), own_server:
                    code, error = await self._supervise(program, stderr, enclosure)
                error = error or self._gate.error
            except (OSError, ValueError) as failure:
                error = start_failure(program, failure)
                return self._conclude(TurnReport(usage=Usage(0.0)), None, error, limits)
            finally:
                self._stall.close()
        log = stderr.text(self._redactor.redact_all)
        if log.strip():
            self._recorder.save_artifact(f"stderr-{self._stem}.log", log.encode(), turn.step)
        report = self._exchange.finish(code, log)
        self._servers.finish(report, has_ended_well=not (error or report.fault))
        return self._conclude(report, code, error or self._servers.error, limits)

    async def _probe_servers(self) -> None:
        support = self._profile.adapter.CAPABILITIES.servers
        if self._turn.servers and support and not support.reports_failures:
            from agister.engine.servers.probe import require_reachable

            await in_thread(lambda: require_reachable(self._turn, self._recorder))

    def _check_size(self, message: bytes) -> None:
        facts = self._profile.adapter.CAPABILITIES
        sizes = (
            (len(message), facts.max_message_bytes, "bytes"),
            (len(self._turn.message), facts.max_message_chars, "characters"),
        )
        for size, limit, unit in sizes:
            if limit and size > limit:
                takes = f"{self._profile.agent.runtime} takes {limit:,} at most"
                cause = f"the message has {size:,} {unit}, and {takes}"
                raise RunError("input", cause, "give less")

    async def _supervise(
        self, program: Program, stderr: BoundedLog, enclosure: Enclosure | None
    ) -> tuple[int | None, RunError | None]:
        lines = Lines(self._read)
        by_line = self._profile.adapter.CAPABILITIES.line_by_line

        def on_stdout(chunk: bytes) -> None:
            self._stall.heard()
            (lines.feed if by_line else self._read)(chunk)

        def on_stderr(chunk: bytes) -> None:
            if not by_line:  # a CLI's log lines are no sign of progress
                self._stall.heard()
            stderr.feed(chunk)

        ended = await self._programs.run(program, self._limits, on_stdout, on_stderr, enclosure)
        self._progress.any_program_ran = True
        lines.flush()
        if lines.dropped:
            self._warn(f"{lines.dropped} event(s) were too long to read")
        if ended.survivors:
            pids = listing(map(str, ended.survivors))
            self._warn(f"processes {pids} could not be ended; end them yourself")
        # A limit that was hit in the last output counts, though the program then exited by itself.
        return ended.code, self._limits.reason if ended.stopped or self._stall.staleness else None

    def _read(self, output: bytes) -> None:
        for signal in self._exchange.read(output):
            self._on(signal)

    def _on(self, signal: protocol.Signal) -> None:
        self._servers.see(signal)
        for event in self._skills.after(signal):
            record_skill(self._recorder, self._turn.step, event)
        match signal:
            case protocol.ServerFailed() if self._servers.error:
                self._limits.stop(self._servers.error)
            case protocol.Send():
                self._stdin.send(signal.data, last=signal.last)
            case protocol.SessionSeen() if (signal.id, signal.model) != (
                self._session,
                self._model,
            ):
                self._on_session(signal)
            case protocol.ToolStarted():
                self._used_tools = True
                tool = self._clean(signal.tool, 100)
                summary = one_line(self._clean(signal.summary), 300)
                self._emit(events.ToolCalled(tool, self._clean(signal.id), summary))
                self._stall.tool_started(signal, f"{tool} {summary}".strip())
            case protocol.ToolFinished():
                self._emit(events.ToolEnded(self._clean(signal.id), signal.failed))
                self._stall.tool_ended(signal.id)
            case protocol.FileTouched():
                path, tool = self._clean(signal.path, 4096), self._clean(signal.tool, 100)
                self._emit(events.Touched(path, tool, self._clean(signal.id)))
            case protocol.Denied():
                self._denied.append(self._clean(signal.tool, 100))
                self._emit(events.PermissionDenied(self._denied[-1], self._bounded(signal.input)))
            case protocol.Notice() if (
                signal.text not in self._notices and len(self._notices) < _MAX_NOTICES
            ):
                self._notices.add(signal.text)
                self._warn(self._clean(signal.text))
            case protocol.ResultSeen():
                self._stall.result_seen(signal.done)
            case protocol.Abort():
                self._limits.stop(None)
            case _:
                self._gate.on(signal)

    def _on_session(self, session: protocol.SessionSeen) -> None:
        if self._turn.session not in (None, session.id):
            cause = f"asked to resume session {self._turn.session}, the runtime began {session.id}"
            self._wrong_session = RunError("provider", cause)
            self._limits.stop(self._wrong_session)
            return
        self._session, self._model = session.id, session.model
        self._emit(events.SessionStarted(session.id, session.model, session.key_source))

    def _bounded(self, tool_input: Any) -> Any:
        """Redact a tool's input, and shorten it for an event."""
        if is_deeper_than(tool_input, MAX_DEPTH):
            return None
        short = map_strings(tool_input, lambda text: self._clean(text, 500))
        return short if len(as_text(short)) <= 2000 else shorten(as_text(short), 2000)

    def _conclude(
        self, report: TurnReport, code: int | None, error: RunError | None, limits: Limits
    ) -> TurnResult:
        """Record the turn's answer and cost, and charge the cost to `limits`."""
        profile, wants_json = self._profile, self._turn.schema is not None
        error = error or self._wrong_session
        outcome = outcome_of(
            report, self._denied, wants_json=wants_json, must_answer=self._must_answer
        )
        answer = outcome.answer and self._redactor.redact_known(outcome.answer)
        fault = None if error else outcome.fault
        if fault:
            cause = self._clean(fault.message, 2000)
            limit = limits.tightest_budget if fault.kind == "budget" else None
            error = RunError(fault.kind, cause, *fault.fixes, limit=limit)
        kept = self._save("answer", answer.encode()) if answer else None
        for warning in () if error else outcome.warnings:
            self._warn(self._clean(warning, 1000))
        if kept and fault and fault.kind != "invalid_output":
            self._warn(f"what the agent said before its turn failed is in {kept.path}")
        report = self._with_true_usage(report, code, fault)
        cost = cost_of(report.usage, profile.agent.prices)
        needs_cost = self._turn.max_cost_usd and profile.adapter.CAPABILITIES.reports_usd
        if report.partial:
            cost.usd = None
        elif needs_cost and cost.usd is None and not error:
            self._warn(f"agent {profile.name} reported no cost, so the cost limit cannot hold it")
        limits.charge(cost.known_usd)
        totals = cost_of(report.totals, None) if report.totals else None
        status = error.status if error else "completed"
        resets_at = fault.resets_at if fault else None
        stored = self._recorder.stored(error)
        ended = events.TurnEnded(status, stored, code, cost, totals, kept, resets_at)
        if fault:  # a tool may have ended the program
            was_ended = fault.is_crash and self._used_tools
            ended.by_agent = fault.by_agent or fault.context_full or was_ended
        self._emit(ended)
        return TurnResult(
            answer=answer,
            error=error,
            fault=fault,
            stale=self._stall.staleness,
            session=self._session,
            totals=report.totals,
            used_tools=self._used_tools,
            is_final=outcome.is_final,
            usd=cost.usd,
        )

    def _with_true_usage(
        self, report: TurnReport, code: int | None, fault: TurnFault | None
    ) -> TurnReport:
        """Correct what a turn that could not resume its session reports."""
        if self._wrong_session:  # the totals are another session's
            return structs.replace(report, totals=None, partial=True)
        never_began = self._turn.session and self._session is None and not self._used_tools
        gave_up = fault and fault.kind == "provider" and code is not None and code >= 0
        if never_began and gave_up and report.usage == Usage():
            return structs.replace(report, usage=Usage(0.0), partial=False)
        return report
