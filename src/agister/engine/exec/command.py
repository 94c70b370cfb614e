"""The command as it was given, which is never stored, and the request that stands for it."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import Fix, RunError
from agister.common.files import digest, hex_of
from agister.common.jsonvalues import map_strings, plain_json
from agister.common.secrets.json_redactor import without_named
from agister.engine.exec.env_redactor import EnvRedactor
from agister.plan.documents.exec import ExecDefaults
from agister.policy.destructive.wrappers import harm_of
from agister.record.request import Exec
from agister.settings.formats.exec import Provider

NAME = "exec"  # of the workflow, and of its one step
_RUN_NOTHING = ("readonly", "safe")


class ExecCommand(NamedTuple):
    argv: Sequence[str]
    directory: Path  # resolved
    env: Mapping[str, str]
    level: str | None = None  # None leaves it to the settings
    confirm: str | None = None
    keeps_arguments: bool = False
    keeps_raw_output: bool = False
    provider: str | None = None
    model: str | None = None
    protocol_adapters: Sequence[str] = ()
    capabilities: Sequence[str] = ()

    @property
    def token(self) -> str:
        return hex_of(_digest_of([str(self.directory), *self.argv]))[:16]

    def as_kept(self, defaults: ExecDefaults) -> Exec:
        """Return what is stored of the command, with the defaults for what was not given."""
        env_redactor = EnvRedactor(self.env)
        name = self.provider or defaults.settings.default.provider
        provider = defaults.settings.providers.get(name or "", Provider())
        labels = {
            "provider": name,
            "provider_type": provider.type,
            "provider_capability": without_named(plain_json(provider.capability)),
            "model": self.model or provider.model,
            "protocol_adapters": [*dict.fromkeys(self.protocol_adapters)],
            "capabilities": [*dict.fromkeys(self.capabilities)],
        }
        # A whole command line or an assignment may have been given as the first word.
        first = re.split(r"[\s=]", env_redactor.text(self.argv[0]).strip())[0]
        return Exec(
            program=first.rpartition("/")[2] or first,
            argv_digest=_digest_of(self.argv),
            argv=env_redactor.arguments(self.argv) if self.keeps_arguments else None,
            env=list(self.env),
            permission_level=self.level or defaults.level,
            confirmed=self.confirm == self.token,
            raw_output=self.keeps_raw_output,
            **{
                field: map_strings(plain_json(value), env_redactor.redactor.redact_known)
                for field, value in labels.items()
            },
        )

    def check_permitted(self, level: str) -> None:
        if level == "operator" or self.confirm == self.token:
            return
        if harm := harm_of(self.argv):
            cause, needed = f"the command is destructive ({harm})", "operator"
        elif level in _RUN_NOTHING:
            origin = "" if self.level else ", from the exec settings,"
            cause, needed = f"the level {level}{origin} runs no command unconfirmed", "standard"
        else:
            return
        if self.confirm is not None:
            cause += ", and the token is for another command or directory"
        confirm = Fix(f"if you mean it, pass {{option}} {self.token}", "confirm")
        raise_level = Fix(f"pass {{option}} {needed}", "permission_level")
        raise RunError("input", f"{cause}, so it was not run", confirm, raise_level)


def _digest_of(words: Sequence[str]) -> str:
    return digest(b"".join(os.fsencode(word) + b"\0" for word in words))


def command_line(kept: Exec) -> str:
    return kept.program if kept.argv is None else shlex.join(kept.argv)
