"""Check guards.yaml as far as it can be without the repository's files."""

from agister.plan.cursor import Cursor
from agister.settings.files import Ref

GUARDS = Ref("guards", "guards")


def check_guards(top: Cursor) -> None:
    """Apply the rules that the fields' types do not state."""
