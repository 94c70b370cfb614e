"""Read what a council did in the runs that this one resumes or reuses."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from agister.record import events
from agister.record.council import Move
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader
from agister.record.run_folder import DamagedFile, RunFolder


class EarlierMove(NamedTuple):
    move: Move
    run: RunFolder

    def files(self) -> dict[str, bytes]:
        """Read the texts of its sources, by their names as artifacts. Raises DamagedFile."""
        files = {}
        for path in filter(None, (source.text for source in self.move.adds.sources)):
            name = path.removeprefix("artifacts/")
            if (kept := self.run.record.result.artifacts.get(name)) is None:
                raise DamagedFile(self.run.folder / path)
            files[name] = self.run.read(kept.path, kept.digest)
        return files


class Earlier:
    def __init__(self, runs: Sequence[RunFolder], step: str) -> None:
        """`runs` are oldest first. A resume that died early holds only some of what came before."""
        self.numbers: dict[tuple[str, str], events.CouncilNumbered] = {}
        moves: dict[int, EarlierMove] = {}
        for run in runs:
            for event in _events_of(run, step):
                if isinstance(event, events.CouncilNumbered):
                    self.numbers[event.kind, event.identity] = event
                elif isinstance(event, events.CouncilMoved):
                    moves[event.move.number] = EarlierMove(event.move, run)
        self.last_move = max(moves, default=0)
        self.moves: dict[str, list[EarlierMove]] = {}  # by call
        for _, made in sorted(moves.items()):
            self.moves.setdefault(made.move.call, []).append(made)


def _events_of(run: RunFolder, step: str) -> Iterator[events.Event]:
    with suppress(DamagedRun):  # no call past the damage is taken either
        yield from (event for event in LogReader(run.folder).replay() if event.step == step)
