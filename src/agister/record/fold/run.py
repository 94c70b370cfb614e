"""Fold a run's events into its record."""

from msgspec import structs

from agister.common.files import digest
from agister.record import events as e
from agister.record.fold.council import fold_council
from agister.record.fold.forks import ForkFold
from agister.record.fold.steps import StepFold, until
from agister.record.model import (
    Binding,
    Call,
    ContentIds,
    Cost,
    Denial,
    EventsHead,
    Input,
    Record,
    Recovery,
    Result,
    Timing,
    Touch,
    Turn,
)


class Fold:
    def __init__(self, first: e.RunStarted) -> None:
        self.record = Record(
            schema=first.schema,
            run_id=first.run_id,
            workflow=first.request.workflow,
            agister_version=first.agister_version,
            request=structs.replace(first.request, params=dict(first.request.params)),
            label=first.request.label,
            tags=first.request.tags,
            metadata=first.request.metadata,
            redacted=first.redacted,
            result=Result(status="running", timing=Timing(first.time)),
        )
        self.steps = StepFold(self.record)
        self._forks = ForkFold(self.record)
        self._running: dict[str | None, Call] = {}
        self._touched: set[tuple[str, str]] = set()
        self._last_time = first.time
        self._param_digests = {
            name: digest(value)
            for name, value in first.request.params.items()
            if isinstance(value, str)
        }

    def apply(self, event: e.Event, head: str) -> None:
        """Take in the next event. `head` is the hash of its line."""
        self.record.events = EventsHead(event.seq, head)
        if isinstance(event, e.RunFinished) and event.status == "lost":
            event = structs.replace(event, time=self._last_time)  # it may be noticed days later
        self._last_time = event.time
        if isinstance(event, e.TRACE_ONLY):
            return
        if call := self._running.get(event.step):
            self._apply_to_call(call, event)
        self._apply_to_run(event)
        self.steps.apply(event)
        self._forks.apply(event)

    def _apply_to_run(self, event: e.Event) -> None:
        record, result = self.record, self.record.result
        match event:
            case e.RunPlanned():
                record.layers, record.definitions = event.layers, event.definitions
                record.mcp = event.mcp
            case e.RunAdmitted():
                record.in_place, record.links = structs.replace(event.in_place), event.links
            case e.InputsResolved():
                if event.step is None:
                    record.inputs = event.inputs
                self._shorten_params(event.inputs)
            case e.ImagesPinned():
                record.images = event.images
            case e.CallStarted():
                self._start_call(event)
            case e.StepReused():
                record.calls.append(event.call)
                result.artifacts |= event.call.result.artifacts
                self._shorten_params(event.call.inputs)
            case e.TurnStarted(kind="interactive"):  # its program never says what it spends
                result.cost = Cost(None)
            case e.TurnEnded() if record.request.interactive:  # it has only that turn
                result.cost = event.cost
            case e.TurnEnded():
                result.cost = result.cost.plus(event.cost)
            case e.WarningRaised():
                label = f"{event.step}: " if event.step else ""
                result.warnings.append(label + event.message)
            case e.ArtifactKept():
                result.artifacts[event.name] = event.artifact
            case e.CouncilSeated() | e.CouncilChanged():
                fold_council(record.councils, event)
            case e.RunFinished():
                self._finish(event)

    def _apply_to_call(self, call: Call, event: e.Event) -> None:
        match event:
            case e.InputsResolved():
                call.inputs = [*call.inputs, *event.inputs]
            case e.AgentFallback():
                _bind(call, event.binding)
                call.provider_session_id = None
            case e.TurnStarted():
                call.turns.append(_turn(call, event))
            case e.SessionStarted():
                call.provider_session_id = event.provider_session_id
                call.turns[-1].provider_session_id = event.provider_session_id
                call.turns[-1].model, call.turns[-1].key_source = event.model, event.key_source
                call.model = call.model or event.model
            case e.Touched() if (call.step, event.path) not in self._touched:
                self._touched.add((call.step, event.path))
                call.trail.touched.append(Touch(event.path, event.tool))
            case e.McpCalled():
                call.trail.mcp.append(event.mcp)
            case e.PermissionDenied():
                call.trail.denied.append(Denial(event.tool, event.input))
            case e.HostRefused():
                call.trail.denied.append(Denial("network", f"{event.host}:{event.port}"))
            case e.TurnEnded():
                _end_turn(call, event)
            case e.TurnStale(resumed=True):
                call.recoveries.append(Recovery(event.limit, event.stale, len(call.turns) + 1))
            case e.VerificationEnded() if event.attempt.number == 0:
                call.baseline = event.attempt
            case e.VerificationEnded():
                call.attempts.append(event.attempt)
            case e.GuardsChecked():
                call.guards.append(event.check)
            case e.WarningRaised():
                call.result.warnings.append(event.message)
            case e.ArtifactKept():
                call.result.artifacts[event.name] = event.artifact
            case e.MessagesSent():
                call.messages = event.numbers
            case e.SessionWasOpened():
                call.opened_by = event.run_id
            case e.SessionInherited():
                call.history = event.history
            case e.StepEnded():
                self._end_call(call, event)

    def _start_call(self, event: e.CallStarted) -> None:
        kind = "call" if event.command is None else "command"
        call = Call(
            step=event.step or "",
            kind="adopt" if event.adopts else kind,
            workspace=event.workspace,
            process=event.process,
            command=event.command,
            writes=event.writes,
            key=event.key,
            definitions=event.definitions,
            head=event.head,
            pinned=event.pinned,
            content=ContentIds(event.content),
            result=Result(status="running", timing=Timing(event.time)),
        )
        _bind(call, event.binding)
        self._running[event.step] = call
        self.record.running.append(call)

    def _end_call(self, call: Call, event: e.StepEnded) -> None:
        call.status = event.status
        call.content.after, call.patch = event.content, event.patch
        call.head_after, call.foreign = event.head, event.foreign
        _conclude(call.result, event)
        del self._running[call.step]
        self.record.running = list(self._running.values())
        self.record.calls.append(call)

    def _finish(self, event: e.RunFinished) -> None:
        record = self.record
        for call in list(self._running.values()):  # only a runner that died leaves any
            if call.turns and call.turns[-1].status == "running":
                unknown = call.turns[-1].cost
                cut = e.TurnEnded(event.status, event.error, None, unknown, time=event.time)
                _end_turn(call, cut)
                record.result.cost = record.result.cost.plus(unknown)
            self._end_call(call, e.StepEnded(event.status, event.error, None, time=event.time))
        record.status = event.status
        _conclude(record.result, event)

    def _shorten_params(self, inputs: list[Input]) -> None:
        """Replace a long param in the request by its digest, once an artifact holds its text."""
        kept = {item.digest for item in inputs if item.artifact}
        self.record.request.params |= {n: d for n, d in self._param_digests.items() if d in kept}


def _bind(call: Call, binding: Binding) -> None:
    for name, value in structs.asdict(binding).items():
        setattr(call, name, value)


def _turn(call: Call, event: e.TurnStarted) -> Turn:
    return Turn(
        number=event.number,
        kind=event.kind,
        agent=call.agent or "",
        message=event.message,
        argv=event.argv,
        resumed=event.session is not None,
        provider_session_id=event.session,
        timing=Timing(event.time),
    )


def _end_turn(call: Call, event: e.TurnEnded) -> None:
    turn = call.turns[-1]
    turn.status, turn.error, turn.exit_code = event.status, event.error, event.exit_code
    turn.cost, turn.session_cost, turn.answer = event.cost, event.session_cost, event.answer
    turn.timing, turn.resets_at = until(turn.timing, event.time), event.resets_at
    turn.by_agent = event.by_agent
    call.result.cost = call.result.cost.plus(event.cost)
    if call.recoveries and call.recoveries[-1].turn == turn.number:
        call.recoveries[-1].status = event.status


def _conclude(result: Result, event: e.StepEnded | e.RunFinished) -> None:
    result.status, result.error, result.output = event.status, event.error, event.output
    result.files_changed = event.files_changed
    result.timing = until(result.timing, event.time)
