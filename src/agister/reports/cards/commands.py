"""Commands about a run that work in any shell, from any directory."""

import shlex
from pathlib import Path

from msgspec import structs

from agister.common.errors import AgisterError
from agister.common.home import find_home
from agister.engine.replay.request import original_request
from agister.record.model import call_to_open, checkout_to_apply_in
from agister.record.redact import scrubber_of
from agister.record.request import Request
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.files import fork_around
from agister.runtimes import INTERACTIVE

_LONGEST_PART = 1000


def agister(home: Path, *words: str) -> str:
    """Write a command line, naming an unusual home: another shell may lack $AGISTER_HOME."""
    usual = home == find_home() == find_home("~/.agister")
    return shlex.join(("agister", *(() if usual else ("--home", str(home))), *words))


def option(flag: str, value: object) -> list[str]:
    if value is None:
        return []
    text = str(value)
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


class Commands:
    def __init__(self, run: RunFolder, store: Store) -> None:
        self._run, self._request, self.home = run, run.record.request, store.home
        self.is_exported = run.folder.resolve().parent != (store.home / "runs").resolve()
        self.name = str(run.folder.resolve()) if self.is_exported else run.folder.name
        self.directory = self._request.dir or self._request.cwd
        error = run.record.result.error
        fork = fork_around(run.record, error.step if error else None)
        self.fork_path = fork.path if fork else None  # of the fork in which the run stopped

    def runs(self, verb: str, *words: str) -> str:
        return agister(self.home, "runs", verb, self.name, *words)

    def apply(self, *words: str) -> str:
        """Write `runs apply` for the run's own worktree, as it acts on the current one."""
        return self.runs("apply", *words, *option("--dir", checkout_to_apply_in(self._run.record)))

    def open(self) -> str:
        """Write `runs open` for the call that it would choose, or "" if that cannot be opened."""
        record = self._run.record
        is_session = self._request.interactive is not None
        call = next(iter(record.calls), None) if is_session else call_to_open(record)
        if call is None or call.runtime not in INTERACTIVE or self._request.pull_request:
            return ""
        if is_session:
            return self.runs("open")
        words = [*option("--step", call.step), *_switch("--no-sandbox", call.sandbox is not None)]
        return self.runs("open", *words) if call.provider_session_id else ""

    def here(self, *words: str) -> str:
        """Write a command that reads settings as the run did, from its directory."""
        return agister(self.home, *words, *option("--dir", self.directory))

    def show_workflow(self) -> str:
        """Write `workflow show`, or "" if no layer has the workflow."""
        if _is_generated(self.asked()):
            return ""
        return self.here("workflow", "show", self._run.record.workflow)

    def follow_up(self, topic: str) -> str:
        """Write `council --follow-up`, with the same topic unless that is unfit to show."""
        if topic.startswith("-") or not _is_plain([topic]):
            topic = "Follow up on the earlier conclusion"
        return self.here("council", topic, "--follow-up", self.name)

    def git(self, *words: str) -> str:
        """Write a command for the checkout in which the run stopped, or "" if that is gone."""
        if self.fork_path and not Path(self.fork_path).is_dir():
            return ""
        return shlex.join(("git", "-C", self.fork_path or self.directory, *words))

    def reuse(self, *flags: str) -> str:
        return self._run_with(["--reuse", self.name], flags)

    def again(self, *flags: str, fresh: bool = False, base: str | None = None) -> str:
        """Write a command that repeats the request, or "" if none can. `fresh` drops its links.

        `base` replaces the param of that name.
        """
        asked = self.asked()
        if base:
            asked = structs.replace(asked, params=asked.params | {"base": base})
        if asked.resume and not fresh:
            earlier = [flag for flag in flags if flag in ("--wait", "--allow-dirty")]
            earlier += [*_switch("--allow-dirty", asked.accept_changes), *_limits(asked)]
            return agister(self.home, "runs", "resume", asked.resume, *earlier)
        if asked.fix:
            words = [*option("--agent", asked.agents.get("*")), *_limits(asked), *_marks(asked)]
            words += [*_switch("--sandbox", asked.sandbox), *_switch("--wait", "--wait" in flags)]
            return agister(self.home, "runs", "fix", asked.fix.review, *words)
        words = [asked.workflow, *_params(asked)]
        if (pull := asked.pull_request) and asked.settings_from == pull.base_commit:
            asked = structs.replace(asked, settings_from=None)
        rest = [*_choices(asked), *([] if fresh else _links(asked))]
        if _can_be_typed(asked, words):
            return self._run_with([*words, *rest], flags)
        # --reuse takes the params from a record, exactly. That of a refused reuse is passed over.
        if asked.reuse or asked.resume:
            inherited = not fresh and set(asked.params) <= set(asked.inherited_params)
            return self._run_with(rest, flags) if inherited else ""
        if asked.continue_run and not fresh:
            return ""
        return self._run_with(["--reuse", self.name, *rest], flags)

    def asked(self) -> Request:
        try:
            return original_request(self._run)
        except AgisterError:
            return self._request

    def _run_with(self, words: list[str], flags: tuple[str, ...]) -> str:
        """Write `agister run` in the run's own directory, as a param may be a relative path."""
        asked = self._request
        kept = [
            *_switch("--worktree", asked.worktree),
            *_switch("--sandbox", asked.sandbox),
            *_switch("--allow-dirty", asked.allow_dirty),
        ]
        switches = dict.fromkeys([*kept, *flags])
        line = agister(self.home, "run", *words, *option("--dir", asked.dir), *switches)
        return f"(cd {shlex.quote(asked.cwd)} && {line})"


def _switch(flag: str, is_on: bool) -> list[str]:
    return [flag] if is_on else []


def _pairs(flag: str, pairs: dict[str, object]) -> list[str]:
    return [word for name, value in pairs.items() for word in option(flag, f"{name}={value}")]


def _params(asked: Request) -> list[str]:
    texts = {name: value for name, value in asked.params.items() if name in asked.text_params}
    others = {name: value for name, value in asked.params.items() if name not in texts}
    return [*_pairs("--param", others), *_pairs("--text", texts)]


def _limits(asked: Request) -> list[str]:
    timeout = asked.timeout and f"{asked.timeout:.3f}".rstrip("0").rstrip(".") + "s"
    return [*option("--timeout", timeout), *option("--max-cost", asked.max_cost_usd)]


def _choices(asked: Request) -> list[str]:
    return [
        *option("--agent", asked.agents.get("*")),
        *_pairs("--agent", {node: agent for node, agent in asked.agents.items() if node != "*"}),
        *option("--model", asked.models.get("*")),
        *_pairs("--model", {node: model for node, model in asked.models.items() if node != "*"}),
        *_limits(asked),
        *option("--fail-if", asked.fail_if),
        *option("--settings-from", asked.settings_from),
        *option("--pr", asked.pull_request and asked.pull_request.url),
        *_marks(asked),
    ]


def _marks(asked: Request) -> list[str]:
    """Return the label, tags and metadata, unless they would make the command unfit to show."""
    words = [
        *option("--label", asked.label),
        *(word for tag in asked.tags for word in option("--tag", tag)),
        *_pairs("--metadata", dict(asked.metadata)),
    ]
    return words if _is_plain(words) else []


def _links(asked: Request) -> list[str]:
    return [
        *option("--reuse", asked.reuse),
        *_switch("--rewind", asked.rewind),
        *option("--continue", asked.continue_run),
        *option("--goal", asked.goal),
        *option("--answers", asked.answers),
    ]


def _is_plain(words: list[str]) -> bool:
    line = " ".join(words)
    short = len(line) <= _LONGEST_PART and line.isprintable()
    return short and scrubber_of().text(line) == line


def _can_be_typed(asked: Request, words: list[str]) -> bool:
    texts = all(isinstance(value, str) and value != "-" for value in asked.params.values())
    has_name = not (asked.workflow.startswith("-") or _is_generated(asked))
    return texts and has_name and _is_plain(words)


def _is_generated(asked: Request) -> bool:
    """Tell whether the workflow came with the request, as a council's does, and is in no layer."""
    return f"workflows/{asked.workflow}.yaml" in asked.documents
