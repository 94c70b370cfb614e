"""What an attempt stores before its receipt, and what one `run_experiment` has done."""

from typing import Literal

from msgspec import Struct, field

from agister.record.model import Cost

INTENT_SCHEMA = "agister.experiment_attempt.v1"

Stop = Literal["budget", "faults", "interrupted"]


class Intent(Struct, kw_only=True):
    """An attempt that has begun. These names are the stored format: add, never rename."""

    schema: str = INTENT_SCHEMA
    series: str = ""
    runs: dict[str, Cost] = {}  # oldest first; the cost is here too, as a run may be deleted
    given_up: int = 0  # how many of them worked in a checkout that has been replaced
    is_command: bool = False  # its cost is unknown, as it may call a paid agent unseen
    is_set_up: bool = False
    within_reach: str | None = None


class Summary(Struct, kw_only=True):
    """These names are the `invocation` of `experiment run --json`: add, never rename."""

    stopped: Stop | None = None
    finished: int = 0  # attempts that it ended, faults included
    earlier: int = 0  # slots that had a grade before it began
    faults: int = 0  # slots whose last attempt is one, or waits for one to be mended
    unfinished: int = 0  # slots with an attempt still to end
    shared_calls: int = 0
    spent: Cost = field(default_factory=Cost)
    warnings: list[str] = []

    @property
    def complete(self) -> bool:
        return not (self.faults or self.unfinished)
