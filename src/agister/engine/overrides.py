"""What a workflow test puts in place of commands, verifications and people."""

from agister.record.model import Approval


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

    def approval(self, step: str) -> Approval | None:
        return None
