"""What was applied in a worktree, such as each `best_of`'s last try, noted in its git directory.

The note counts only where the files do not tell, as when the user has rewritten that try's lines.
"""

import json
from contextlib import suppress

from agister.common.files import digest, hex_of, write_atomically
from agister.worktree.git import Repository


class TakenTries:
    def __init__(self, repository: Repository, run_id: str) -> None:
        name = hex_of(digest(run_id))[:16]  # an export's id may be any text
        self._file = repository.git_dir / f"agister/applied-{name}"
        self.by_step: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):
            self.by_step = dict(json.loads(self._file.read_bytes()))

    def add(self, taken: dict[str, str]) -> None:
        if taken:
            with suppress(OSError):
                write_atomically(self._file, json.dumps(self.by_step | taken).encode(), mode=0o644)
