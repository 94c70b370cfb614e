"""Carry a turn's tool calls to the policy, and its decisions back, several at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from typing import Any, TypeVar

from agister.common.errors import RunError
from agister.engine.agent.stall import StallDetector
from agister.engine.limits import Limits
from agister.engine.tool_policy.policy import ToolPolicy
from agister.engine.tool_policy.relay_server import RelayServer
from agister.runtimes import protocol
from agister.runtimes.protocol import Exchange, PermissionRequested, Signal

T = TypeVar("T")


class ToolGate:
    def __init__(
        self,
        policy: ToolPolicy,
        exchange: Exchange,
        on_signal: Callable[[Signal], None],
        on_decision: Callable[[PermissionRequested, protocol.Decision], None],
        stall: StallDetector,
        call_limits: Limits,
    ) -> None:
        self.error: RunError | None = None  # for which it ended the turn
        self._policy = policy
        self._exchange = exchange
        self._on_signal = on_signal
        self._on_decision = on_decision
        self._stall = stall
        self._call_limits = call_limits
        self._tasks: set[asyncio.Task[None]] = set()
        self._faults: list[Exception] = []
        self._open: dict[str, Limits] = {}  # the requests that wait, by id
        self._waits = 0
        self._suspension = ExitStack()
        self._relay = RelayServer(self._relayed, self._withdraw)

    @asynccontextmanager
    async def open(self, turn_limits: Limits) -> AsyncIterator[None]:
        """Decide calls during this block. At its end requests expire, and `after` hooks finish."""
        self._turn_limits = turn_limits
        turn, socket = self._policy.turn, self._policy.asking.socket
        with turn_limits.narrowed() as self._requests:
            async with AsyncExitStack() as stack:
                if turn.asks and socket:
                    await stack.enter_async_context(self._relay.listening(turn.scratch / socket))
                try:
                    yield
                finally:
                    self._requests.stop(None)
                    while self._tasks:
                        await asyncio.wait(self._tasks)
        if self._faults:
            raise self._faults[0]

    def on(self, signal: Signal) -> None:
        match signal:
            case PermissionRequested():
                if decision := self._policy.decide_at_once(signal):
                    self._forward(self._exchange.reply(signal.id, decision))
                else:
                    self._start(self._decide(signal))
            case protocol.PermissionWithdrawn():
                self._withdraw(signal.id)
            case protocol.Relay():
                self._relay.answer(signal.id, signal.data)
            case protocol.ToolReturned():
                self._start(self._policy.after(signal, self._call_limits))
            case protocol.RanUnasked():
                if warning := self._policy.warn_if_beyond_plan(signal.call):
                    self._on_signal(protocol.Notice(warning))
                if self._policy.turn.asks:
                    self._start(self._policy.check_unasked(signal.call, self._call_limits))

    def _forward(self, signals: Iterable[Signal]) -> None:
        for signal in signals:
            self._on_signal(signal)

    def _relayed(self, connection: str, line: bytes) -> None:
        self._stall.heard()
        self._forward(self._exchange.relayed(connection, line))

    def _withdraw(self, request: str) -> None:
        if limits := self._open.get(request):
            limits.stop(None)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.ensure_future(self.guarded(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def guarded(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Do work for the turn. An error ends the turn, and the result is then None."""
        try:
            return await work
        except RunError as error:
            self.error = self.error or error
            self._turn_limits.stop(error)
        except Exception as fault:  # raised again once the program has ended
            self._faults.append(fault)
            self._turn_limits.stop(None)
        return None

    async def _decide(self, call: PermissionRequested) -> None:
        with self._requests.narrowed() as limits, self.clocks_stopped():
            self._open[call.id] = limits
            try:
                decision = await self._policy.decide(call, limits)
            finally:
                self._open.pop(call.id, None)
        # A hook of the CLI that ends unanswered may count as a yes, so it waits until it is killed.
        if not limits.stopped.is_set():
            self._on_decision(call, decision)
            self._forward(self._exchange.reply(call.id, decision))

    @contextmanager
    def clocks_stopped(self) -> Iterator[None]:
        """Suspend staleness and the call's timeout for as long as any request waits."""
        if not self._waits:
            self._suspension.enter_context(self._stall.suspended())
            self._suspension.enter_context(self._call_limits.timeout_suspended())
        self._waits += 1
        try:
            yield
        finally:
            self._waits -= 1
            if not self._waits:
                self._suspension.close()
