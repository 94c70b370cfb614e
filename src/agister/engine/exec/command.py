"""The command as it was given, which is never stored, and the request that stands for it."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import Fix, RunError
from agister.common.files import digest, hex_of
from agister.engine.exec.env_redactor import EnvRedactor
from agister.policy.destructive.wrappers import harm_of
from agister.record.request import Exec

NAME = "exec"  # of the workflow, and of its one step
_RUN_NOTHING = ("readonly", "safe")


class ExecCommand(NamedTuple):
    argv: Sequence[str]
    directory: Path  # resolved
    env: Mapping[str, str]
    level: str = "standard"
    confirm: str | None = None
    keeps_arguments: bool = False

    @property
    def token(self) -> str:
        return hex_of(_digest_of([str(self.directory), *self.argv]))[:16]

    def as_kept(self, env_redactor: EnvRedactor) -> Exec:
        # A whole command line or an assignment may have been given as the first word.
        first = re.split(r"[\s=]", env_redactor.text(self.argv[0]).strip())[0]
        return Exec(
            program=first.rpartition("/")[2] or first,
            argv_digest=_digest_of(self.argv),
            argv=env_redactor.arguments(self.argv) if self.keeps_arguments else None,
            env=list(self.env),
            permission_level=self.level,
            confirmed=self.confirm == self.token,
        )

    def check_permitted(self) -> None:
        if self.level == "operator" or self.confirm == self.token:
            return
        if harm := harm_of(self.argv):
            cause, level = f"the command is destructive ({harm})", "operator"
        elif self.level in _RUN_NOTHING:
            cause, level = f"the level {self.level} runs no command unconfirmed", "standard"
        else:
            return
        if self.confirm is not None:
            cause += ", and the token is for another command or directory"
        confirm = Fix(f"if you mean it, pass {{option}} {self.token}", "confirm")
        raise_level = Fix(f"pass {{option}} {level}", "permission_level")
        raise RunError("input", f"{cause}, so it was not run", confirm, raise_level)


def _digest_of(words: Sequence[str]) -> str:
    return digest(b"".join(os.fsencode(word) + b"\0" for word in words))


def command_line(kept: Exec) -> str:
    return kept.program if kept.argv is None else shlex.join(kept.argv)
