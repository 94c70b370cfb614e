"""Find the guarded paths that a writer made, when Agister was killed before it could look."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agister.common.home import state_folder
from agister.common.locks import try_lock

_NOTES = "watched-*.json"


@contextmanager
def noted(home: Path, root: Path, before: dict[Path, str | None]) -> Iterator[None]:
    """Keep a locked note of what was there. It stays if the block raises, or never ends."""
    path = state_folder(home, "set-aside") / _NOTES.replace("*", os.urandom(8).hex())
    with path.with_suffix(".new").open("x") as file:
        try_lock(file.fileno(), exclusive=True)
        json.dump([str(root), {str(name): target for name, target in before.items()}], file)
        file.flush()
        Path(file.name).rename(path)
        yield
        path.unlink()


def clear_up_after_kills(home: Path, worktree: Path | None = None) -> Iterator[str]:
    """Look in `worktree` and the checkouts in the home. Yield warnings, or raise a refusal."""
    for path in sorted(home.glob(f"set-aside/{_NOTES}")):
        with suppress(FileNotFoundError, ValueError), path.open() as file:
            if not try_lock(file.fileno(), exclusive=True) or not path.exists():
                continue
            name, before = json.load(file)
            if (root := Path(name)) == worktree or root.is_relative_to(home.resolve()):
                from agister.engine.sandbox.guarded import GuardedPaths  # slow to import

                known = {Path(each): target for each, target in before.items()}
                warnings = GuardedPaths(root, home.resolve(), known).after_kill(path)
                path.unlink()
                yield from warnings
