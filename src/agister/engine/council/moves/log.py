"""A council's moves in this run, with the numbers and the sources that they gave."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from agister.common.errors import RunError
from agister.common.exact_text import readable
from agister.common.jsonvalues import map_strings
from agister.common.text import one_line
from agister.engine.context import RunContext
from agister.engine.council.moves.additions import Applier, add_source
from agister.engine.council.moves.earlier import Earlier
from agister.engine.council.moves.numbers import Numbers
from agister.engine.council.tallies import identity_of, number_sources
from agister.engine.overrides import CouncilMoves
from agister.engine.recorder import file_stem
from agister.record import events
from agister.record.council import Additions, Council, Move, Source
from agister.record.log.codec import now


class MoveLog:
    def __init__(self, run: RunContext, council: Council, publish: Callable[[], None]) -> None:
        self._recorder, self._council, self._publish = run.recorder, council, publish
        before = run.history.council(council.step)
        # With another topic no call is reused, so the numbers may as well begin at 1 again.
        may_replay = before and (before.topic == council.topic or run.history.has_unfinished_work)
        runs = run.history.earlier_runs() if may_replay and council.procedure > 1 else []
        self._earlier = Earlier(runs, council.step)
        self.of_test = run.overrides.council_moves(council.step)
        if self.of_test:
            self._earlier.numbers = {(n.kind, n.identity): n for n in self.of_test.numbers}
            self._earlier.last_move = max((move.number for move in self.of_test.moves), default=0)
        self._numbers = Numbers(self._earlier.numbers, self._emit)
        self._applier = Applier(council)
        self._last = self._earlier.last_move
        self._read: dict[int, Source] = {}  # their texts are in this run's folder, but for files'
        self.made: list[Move] = []

    def _emit(self, event: events.Event) -> None:
        self._recorder.emit(event, self._council.step)

    def settle(self) -> None:
        self._applier.settle()

    def number(self, kind: str, identity: str, *, by_move: bool = False) -> int:
        return self._numbers.of(kind, identity, by_move=by_move)

    def as_stored(self, value: Any) -> Any:
        """Return a value as plain JSON, without its known secrets."""
        redact = self._recorder.redactor.redact_known
        return map_strings(msgspec.to_builtins(value), lambda text: redact(readable(text)))

    def record(
        self,
        call: str,
        member: str,
        tool: str,
        arguments: dict[str, Any],
        refused: str | None,
        result: Any = None,
        adds: Additions | None = None,
    ) -> Move:
        """Record a move that was just made, and apply it."""
        self._last += 1
        said = {"tool": one_line(tool, 80), "arguments": arguments, "refused": refused}
        fields = self.as_stored(said | {"result": result, "adds": adds or {}})
        move = msgspec.convert(
            fields | {"number": self._last, "call": call, "member": member}, Move
        )
        self._emit(events.CouncilMoved(move))
        self.apply(move)
        return move

    def copy_earlier(self, call: str) -> list[Move]:
        """Record a call's earlier moves, with their files. Raises DamagedFile before any."""
        if self.of_test:
            return self._copy_from_test(self.of_test, call)
        earlier = self._earlier.moves.get(call, [])
        files = {name: data for each in earlier for name, data in each.files().items()}
        for name in sorted(files.keys() - self._recorder.record.result.artifacts.keys()):
            self._save(name, files[name])
        for move, run in self._earlier.moves.pop(call, []):
            self._emit(events.CouncilMoved(move, reused_from=run.record.run_id))
        return [each.move for each in earlier]

    def _copy_from_test(self, test: CouncilMoves, call: str) -> list[Move]:
        for name in sorted(test.texts.keys() - self._recorder.record.result.artifacts.keys()):
            self._save(name, test.texts[name])
        moves = [move for move in test.moves if move.call == call]
        for move in moves:
            self._emit(events.CouncilMoved(move))
        return moves

    def apply(self, move: Move) -> None:
        self.made.append(move)
        for source in move.adds.sources:
            if source.digest:
                self._read.setdefault(source.number, source)
        self._applier.apply(move)
        self._publish()

    def _save(self, name: str, data: bytes) -> str:
        if (kept := self._recorder.save_artifact(name, data, self._council.step)) is None:
            raise RunError("storage", f"{name} could not be kept in the run's folder")
        return kept.path

    def keep_source(self, source: Source, text: str) -> Source:
        """Number a source that was read. A page that has changed since is another source."""
        identity = identity_of(source.reference)
        named = self._source_for(identity)
        source.number = self._numbers.of(
            "source",
            f"{identity}\n{source.digest}",
            by_move=True,
            instead_of=named.number if named and not named.digest else None,
        )
        if source.number not in self._read:
            name = f"source-{file_stem(self._council.step)}-{source.number}.txt"
            data = self._recorder.redactor.redact_all(readable(text)).encode()
            source.time = now()
            source.text = None if source.kind == "file" else self._save(name, data)
            self._read[source.number] = source
        return self._read[source.number]

    def source_text(self, source: Source) -> str | None:
        if source.text is None:
            return None
        return (self._recorder.journal.folder / source.text).read_bytes().decode()

    def _source_for(self, identity: str) -> Source | None:
        return next(
            (s for s in self._council.sources if identity_of(s.reference) == identity), None
        )

    def number_sources(self, references: Iterable[str]) -> list[int]:
        """Return the numbers of the sources that an answer names, and list those that are new."""
        if self._council.procedure == 1:
            return number_sources(self._council.sources, references)
        numbers = []
        for reference in filter(str.strip, references):
            identity = identity_of(reference)
            if (source := self._source_for(identity)) is None:
                source = Source(number=self.number("source", identity), reference=reference.strip())
                add_source(self._council, source)
            numbers.append(source.number)
        return list(dict.fromkeys(numbers))
