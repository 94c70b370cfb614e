"""Name the agent in a commit, with the operator's address and signing key."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from agister.common.text import one_line
from agister.delivery.git import git, require_identity
from agister.guards.commits.history import Identity, identity_of
from agister.record.model import Call, Record, is_within
from agister.settings.formats.guards.commits import CommitGuard
from agister.worktree.git import line

UNKNOWN = "not exposed by the runtime"
AGENT_TRAILER = "Agister-Agent"
_OWN_TRAILER = re.compile(r"\nAgister-(?:Run|Agent|Runtime|Model|Operator):.*", re.IGNORECASE)
_TRAILERS_AT_END = re.compile(r"\n(?:\n[\w-]+: .*)+\Z")


class Writer(NamedTuple):
    agent: str
    runtime: str
    version: str | None
    model: str | None

    @property
    def runtime_with_version(self) -> str:
        return f"{self.runtime} {self.version}" if self.version else self.runtime


class Attribution(NamedTuple):
    name: str
    operator: Identity
    runs: list[str]
    writers: list[Writer]
    config: dict[str, str]  # for git

    @property
    def env(self) -> dict[str, str]:
        """Only the names: the addresses stay as git has them."""
        return {"GIT_AUTHOR_NAME": self.name, "GIT_COMMITTER_NAME": self.name}

    def with_trailers(self, message: str) -> str:
        """End a message with the trailers, in place of any that an agent or a rebase left in it."""
        rows = [("Agister-Run", run) for run in self.runs]
        for writer in self.writers:
            rows += [
                (AGENT_TRAILER, writer.agent),
                ("Agister-Runtime", writer.runtime_with_version),
                ("Agister-Model", writer.model or UNKNOWN),
            ]
        rows.append(("Agister-Operator", f"{self.operator.name} <{self.operator.address}>"))
        text = re.sub(r"\n{3,}", "\n\n", _OWN_TRAILER.sub("", message.strip())).strip()
        gap = "\n" if _TRAILERS_AT_END.search(text) else "\n\n"  # git reads only the last paragraph
        return text + gap + "\n".join(f"{key}: {one_line(value)}" for key, value in rows)


def attribution_for(
    root: Path, rules: CommitGuard, records: Iterable[Record]
) -> Attribution | None:
    """Credit the agents of these runs, or return None if the settings do not ask for that."""
    if not rules.as_agent:
        return None
    require_identity(root)
    operator = identity_of(root, "committer")
    assert operator
    calls = {record.run_id: _authors(record) for record in records}
    writers = [writer for each in calls.values() for call in each for writer in _writers(call)]
    name = rules.agent_name or (_name_of(writers[-1]) if writers else "agister")
    runs = [run for run, each in calls.items() if each] or list(calls)
    return Attribution(name, operator, runs, list(dict.fromkeys(writers)), _key_of(root, operator))


def _authors(record: Record) -> list[Call]:
    """List the calls that could write, less a contest's losers. If none could, all of them."""
    lost = [one.step for each in record.selections for one in each.tries if one.verdict != "won"]
    calls = [
        call
        for call in record.calls
        if call.kind == "call" and not any(is_within(call.step, step) for step in lost)
    ]
    return [call for call in calls if call.writes] or calls


def _writers(call: Call) -> list[Writer]:
    """The model that a runtime reports counts before the one that it was asked for."""
    reported = [turn.model for turn in call.turns if turn.model and turn.agent == call.agent]
    agent, runtime = call.agent or UNKNOWN, call.runtime or UNKNOWN
    models = reported or [call.model]
    return [Writer(agent, runtime, call.runtime_version, model) for model in models]


def _name_of(writer: Writer) -> str:
    name = f"{writer.runtime} agent"
    return name if writer.agent == writer.runtime else f"{name} ({writer.agent})"


def _key_of(root: Path, operator: Identity) -> dict[str, str]:
    """With no key set, git asks GnuPG for the committer's by name, and the agent has none."""

    def setting(name: str) -> str:
        return line(git(root, "config", "--default=", "--get", name))

    if setting("user.signingKey") or setting("gpg.format") == "ssh":
        return {}
    return {"user.signingKey": f"{operator.name} <{operator.address}>"}
