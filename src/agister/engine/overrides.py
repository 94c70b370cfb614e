"""What a workflow test puts in place of commands, verifications and people."""

from typing import NamedTuple

from agister.record.council import Move
from agister.record.events import CouncilNumbered
from agister.record.model import Approval


class CouncilMoves(NamedTuple):
    """A real run's moves, which a test puts back in place of making them."""

    moves: list[Move]
    numbers: list[CouncilNumbered]
    texts: dict[str, bytes]  # of the sources, by their names as artifacts


class TestOverrides:
    """Overrides nothing, as in a real run. Workflow tests subclass it."""

    is_test = False

    def command(self, step: str) -> list[str] | None:
        return None

    def after_command(self, step: str) -> None:
        """Raises if the command is to count as stopped."""

    def verification(self, step: str, attempt: int) -> list[str] | None:
        return None

    def label(self, step: str) -> str | None:
        """Return what the judge knows a try as, in place of a label that hides its name."""
        return None

    def council_moves(self, step: str) -> CouncilMoves | None:
        return None

    def approval(self, step: str) -> Approval | None:
        return None
