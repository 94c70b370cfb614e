"""The part of the fold that follows councils. An event holds only the entries that changed."""

from typing import Any

from msgspec import structs

from agister.record.council import Council
from agister.record.events import CouncilChanged, CouncilSeated

_LISTS = (
    *("members", "tasks", "notes", "claims", "sources", "drafts", "acknowledgements"),
    *("helpers", "datasets", "citations", "memories"),
)


def council_at(councils: list[Council], step: str | None) -> Council | None:
    return next((council for council in councils if council.step == step), None)


def fold_council(councils: list[Council], event: CouncilSeated | CouncilChanged) -> None:
    if isinstance(event, CouncilSeated):
        councils.append(structs.replace(event.council))
    elif council := council_at(councils, event.step):
        council.phase, council.rounds, council.signed = event.phase, event.rounds, event.signed
        council.report = event.report or council.report
        for name in _LISTS:
            entries = _changed([], getattr(council, name)) | getattr(event, name)
            setattr(council, name, list(entries.values()))


def change_between(was: Council, now: Council) -> CouncilChanged | None:
    """Return the event that turns `was` into `now`. A council's lists never lose an entry."""
    if was == now:
        return None
    lists = {name: _changed(getattr(was, name), getattr(now, name)) for name in _LISTS}
    report = None if was.report == now.report else now.report
    return CouncilChanged(now.phase, now.rounds, now.signed, report=report, **lists)


def _changed(was: list[Any], now: list[Any]) -> Any:
    return {str(at): entry for at, entry in enumerate(now) if was[at : at + 1] != [entry]}
