"""What a dry run foresees: which steps would be reused, which would run, and why."""

from msgspec import Struct

from agister.common.errors import OptionNames
from agister.common.files import digest, hex_of
from agister.record import events
from agister.record.errors import details_of
from agister.record.model import Error, Record, Reuse


class Foreseen(Struct):  # the public OpenAPI document shows this name
    step: str
    action: str  # reuse, run or undecided
    reason: str | None = None


class Forecast(Struct):
    dry_run: bool
    reuse: Reuse | None
    steps: list[Foreseen]
    rewind: str | None
    error: Error | None
    rewind_cause: str | None = None  # the cause in `rewind`, if a rewind would get past it
    digest: str | None = None  # of what it starts from and of its steps; None if it is refused


def state_in(forecast_digest: str) -> str:
    """Return the part of a forecast's digest that admission can check."""
    return forecast_digest.partition("-")[0]


class Forecaster:
    """Observes a dry run."""

    def __init__(self, names: OptionNames | None = None) -> None:
        """`names` are the options of the front end that will show the forecast."""
        self._names = names
        self._steps: list[Foreseen] = []
        self._misses: dict[str | None, str] = {}
        self._rewind: str | None = None
        self._rewind_cause: str | None = None
        self._state: str | None = None

    def __call__(self, event: events.Event, record: Record) -> None:
        step = event.step or ""
        match event:
            case events.RunAdmitted():
                self._state = event.state or None
            case events.StepReused():
                self._steps.append(Foreseen(step, "reuse"))
            case events.ReuseMissed():
                self._misses[step] = event.reason
            case events.StepWouldRun():
                why = self._misses.get(step, "no earlier run is given to reuse")
                self._steps.append(Foreseen(step, "run", why))
            case events.StepUndecided():
                why = f"it depends on what {event.needs} gives"
                self._steps.append(Foreseen(step, "undecided", why))
            case events.RewindNeeded() if event.error:
                details = details_of(event.error)
                self._rewind = details.message(self._names)
                self._rewind_cause = details.cause if details.advises("rewind") else None

    def forecast(self, record: Record) -> Forecast:
        reuse, error = record.result.reuse, record.result.error
        fates = repr(sorted((each.step, each.action) for each in self._steps))
        whole = self._state and f"{self._state}-{hex_of(digest(fates))[:16]}"
        return Forecast(True, reuse, self._steps, self._rewind, error, self._rewind_cause, whole)
