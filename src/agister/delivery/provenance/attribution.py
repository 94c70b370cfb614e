"""Name the agent in a commit, with the operator's address and signing key."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from agister.common.text import one_line
from agister.delivery.git import git, require_identity
from agister.guards.commits.history import Identity, finds_key_by_name, identity_of
from agister.guards.commits.names import kind_of_name
from agister.record.model import Call, Record, is_within
from agister.settings.formats.guards.commits import CommitGuard

UNKNOWN = "not exposed by the runtime"
AGENT_TRAILER = "Agister-Agent"
_CO_AUTHOR = "Co-authored-by"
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
    rules: CommitGuard = CommitGuard()
    co_authors: tuple[str, ...] = ()

    @property
    def env(self) -> dict[str, str]:
        """Only the names: the addresses stay as git has them."""
        return {"GIT_AUTHOR_NAME": self.name, "GIT_COMMITTER_NAME": self.name}

    def in_place_of(self, root: Path, commits: Collection[str]) -> "Attribution":
        """Also credit the people in these commits, which the new one replaces."""
        if not commits:
            return self
        form = f"--format=%an <%ae>%n%(trailers:key={_CO_AUTHOR},valueonly,unfold)"
        asked = ("rev-list", "--no-walk", "--no-commit-header", "--encoding=UTF-8", form, "--stdin")
        listed = git(root, *asked, stdin="\n".join(commits).encode()).decode(errors="replace")
        people = (
            each
            for each in listed.split("\n")
            if each and kind_of_name(self.rules, each.partition(" <")[0]) != "agent"
        )
        return self._replace(co_authors=tuple(dict.fromkeys((*self.co_authors, *people))))

    def with_trailers(self, message: str) -> str:
        """End a message with the trailers, in place of any that an agent or a rebase left in it."""
        rows = [(_CO_AUTHOR, each) for each in self.co_authors]
        repeated = {f"{key}: {value}".casefold() for key, value in rows}
        message = "\n".join(row for row in message.split("\n") if row.casefold() not in repeated)
        rows += [("Agister-Run", run) for run in self.runs]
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
    root: Path, rules: CommitGuard, records: Iterable[Record], answered: Collection[str] = ()
) -> Attribution | None:
    """Credit the agents of these runs, or return None if the settings do not ask for that.

    `records` are oldest first. Of the runs in `answered`, it is the answer that is committed.
    """
    if not rules.as_agent:
        return None
    require_identity(root)
    operator = identity_of(root, "committer")
    assert operator
    calls = _authors(list(records), answered)
    writers = [writer for each in calls.values() for call in each for writer in _writers(call)]
    name = rules.agent_name or (_name_of(writers[-1]) if writers else "agister")
    runs = [run for run, each in calls.items() if each] or list(calls)
    own = f"{operator.name} <{operator.address}>"
    key = {"user.signingKey": own} if finds_key_by_name(root) else {}
    return Attribution(name, operator, runs, list(dict.fromkeys(writers)), key, rules)


def _authors(records: list[Record], answered: Collection[str]) -> dict[str, list[Call]]:
    """List each run's calls that changed files, less those whose work was dropped."""
    authors, dropped_later = {}, dict[str | None, list[str]]()
    for record in reversed(records):  # a resume may decide a contest that an earlier run began
        tries = (one for each in record.selections for one in each.tries)
        dropped = dropped_later[record.request.resume] = [
            *dropped_later.get(record.run_id, ()),
            *(one.step for one in tries if one.verdict != "won"),
            *(state.step for state in record.steps if state.reverted),
        ]
        authors[record.run_id] = [
            call
            for call in record.calls
            if call.kind == "call"
            and (record.run_id in answered or _may_have_written(call))
            and not any(is_within(call.step, step) for step in dropped)
        ]
    return dict(reversed(authors.items()))


def _may_have_written(call: Call) -> bool:
    """A call that was killed has no content at its end."""
    return call.writes and call.content.before != call.content.after


def _writers(call: Call) -> list[Writer]:
    """The model that a runtime reports counts before the one that it was asked for."""
    reported = [turn.model for turn in call.turns if turn.model and turn.agent == call.agent]
    agent, runtime = call.agent or UNKNOWN, call.runtime or UNKNOWN
    models: list[str | None] = [*reported] or [call.model]
    return [Writer(agent, runtime, call.runtime_version, model) for model in models]


def _name_of(writer: Writer) -> str:
    name = f"{writer.runtime} agent"
    return name if writer.agent == writer.runtime else f"{name} ({writer.agent})"
