"""Aider, through `aider --message-file`. It has no events, so its log files say what happened."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agister.common.errors import RunError
from agister.common.processes.blocking import Stopped, run_child
from agister.runtimes import images, protocol
from agister.runtimes.coerce import as_dict, as_float, as_int, parse_event
from agister.runtimes.protocol import Send, Signal, TurnFault, TurnReport, TurnRequest, Usage
from agister.runtimes.sandbox.other_clis import aider_needs

CAPABILITIES = protocol.Capabilities(
    command=("aider",),
    install="uv tool install --python 3.12 aider-chat",
    sandbox_needs=aider_needs,
    keeps_session=False,
    opens_files=False,
    takes_images=True,
    reports_tools=False,
    shortfalls=(
        "It cannot run commands or search, and sees the files that the conversation names.",
        "It counts cached tokens as input.",
    ),
    instructions=(("AGENTS.md",), ("CONVENTIONS.md",), ("CLAUDE.md", ".claude/CLAUDE.md")),
)

# A flag wins over Aider's configuration files and variables.
_SWITCHED_OFF = (
    *("pretty", "stream", "fancy-input", "check-update", "analytics", "show-model-warnings"),
    *("show-release-notes", "detect-urls", "auto-commits", "dirty-commits", "gitignore"),
    *("auto-lint", "auto-test", "suggest-shell-commands", "watch-files", "copy-paste", "gui"),
    *("notifications", "restore-chat-history", "add-gitignore-files"),
)
# These act outside any plan, and no flag switches them off.
_UNSAFE_OPTIONS = (
    *("commit", "lint", "test", "load", "apply", "apply-clipboard-edits", "message", "msg"),
    *("upgrade", "update", "install-main-branch"),
)
# With these, a repository could bring the others in, or have git run a program.
_INDIRECT = ("set-env", "env-file", "config")
_SYSTEM_VARIABLE = r"PATH|HOME|BROWSER|XDG_CONFIG_HOME|(?:GIT|LD|DYLD)_\w+"
_NO_KEY = "No LLM model was specified and no API keys were provided"
_GAVE_UP = r"Model \S+ has hit a token limit!|Only \d+ reflections allowed.*"
_CAPACITY = ("RateLimitError", "ServiceUnavailableError", "BadGatewayError")
_MAX_LISTED = 2000
_MAX_LINES = 2000


def start(turn: TurnRequest) -> protocol.Exchange:
    if unsafe := next(_unsafe_settings(turn), None):
        place, setting = unsafe
        cause = f"{place} sets {setting}, with which Aider could act outside the permission plan"
        raise RunError("runtime", cause, "remove it", "choose another agent")
    return AiderExchange(turn)


def _text_of(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def _is_on(value: Any) -> bool:
    return str(value).strip("'\" ").lower() not in ("", "false", "no", "off", "0", "none")


def _unsafe_settings(turn: TurnRequest) -> Iterator[tuple[str, str]]:
    import yaml  # slow to import, and `check` loads every adapter

    def variable(option: str) -> str:
        return "AIDER_" + option.upper().replace("-", "_")

    for name in map(variable, _UNSAFE_OPTIONS):
        if _is_on(turn.env.get(name)):
            yield "the environment", name
    home = [(Path(turn.env["HOME"]), False)] if "HOME" in turn.env else []
    for folder, in_repository in (*home, (turn.cwd, True)):
        options = (*_UNSAFE_OPTIONS, *_INDIRECT) if in_repository else _UNSAFE_OPTIONS
        path = folder / ".aider.conf.yml"
        try:
            settings = as_dict(yaml.safe_load(_text_of(path)))
        except (yaml.YAMLError, ValueError, RecursionError):
            settings = {}  # Aider stops at it too
        for key, value in settings.items():
            name = str(key).lstrip("-").partition("=")[0]  # it takes an option's prefix
            if any(option.startswith(name) for option in options) and _is_on(value):
                yield str(path), str(key)
        system = [_SYSTEM_VARIABLE] if in_repository else []
        names = "|".join([*map(variable, options), *system])
        assignment = rf"(?:^|\r)\s*(?:export\s+)?'?({names})'?\s*=(.*)"
        for name, value in re.findall(assignment, _text_of(folder / ".env"), re.MULTILINE):
            if _is_on(value):
                yield str(folder / ".env"), name


def _files(turn: TurnRequest, which: str) -> list[str]:
    argv = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--exclude-standard", which]
    try:
        done = run_child(argv, env=turn.env, cwd=turn.cwd, timeout=20, name="git ls-files")
    except (OSError, ValueError, Stopped):
        return []
    return [os.fsdecode(name) for name in done.stdout.split(b"\0") if name]


def _file_flags(turn: TurnRequest) -> list[str]:
    """List the files for Aider. Its own map writes to the worktree and omits untracked files."""
    listing = turn.scratch / "files-in-the-repository.txt"
    names = sorted(_files(turn, "--cached"), key=lambda name: name.count("/"))
    listing.write_text("\n".join(sorted(names[:_MAX_LISTED])) + "\n", errors="replace")
    words = {word.strip("\"'`*,!;:?()").rstrip(".") for word in turn.message.split()}
    named = [name for name in _files(turn, "--others") if name in words]
    regular = [name for name in named if not (turn.cwd / name).is_symlink() and name[-1] != "/"]
    return [f"--read={listing}", *(f"--file={name}" for name in regular)]


class AiderExchange(protocol.Exchange):
    def __init__(self, turn: TurnRequest) -> None:
        scratch = turn.scratch
        self.opening = Send.only("")
        self._writes = "edit" in turn.primitives
        self._history, self._analytics = scratch / "llm.txt", scratch / "analytics.jsonl"
        # A message that starts with / or ! would be run as a command.
        (scratch / "message.txt").write_bytes(b"\n" + turn.message.encode())
        (scratch / "identity").write_text("[user]\nname = aider\nemail = aider@localhost\n")
        self.env = {
            "GIT_CONFIG": str(scratch / "identity"),  # finding none, it would write one
            "GIT_INDEX_FILE": str(scratch / "index"),  # it stages the files that it creates
            "BROWSER": "true",  # it opens the addresses in error messages
            "COLUMNS": "10000",
            "PYTHONUNBUFFERED": "1",
        }
        # Outside a repository, it would make one.
        git = "--git" if (turn.cwd / ".git").exists() else "--no-git"
        self.argv = [
            *(*turn.command, "--yes-always", git, "--map-tokens=0", "--encoding=utf-8"),
            *(f"--no-{name}" for name in _SWITCHED_OFF),
            f"--message-file={scratch / 'message.txt'}",
            f"--chat-history-file={scratch / 'chat.md'}",
            f"--input-history-file={scratch / 'input.txt'}",
            f"--llm-history-file={self._history}",
            f"--analytics-log={self._analytics}",
            *_file_flags(turn),
            *(f"--read={path}" for path in images.as_files(turn)),
        ]
        if not self._writes:
            self.argv += ["--chat-mode=ask", "--dry-run"]
        if turn.model:
            self.argv.append(f"--model={turn.model}")
        if turn.effort:  # without the second, it is dropped for a model that Aider does not know
            self.argv += [f"--reasoning-effort={turn.effort}", "--no-check-model-accepts-settings"]
        self._lines: list[str] = []
        self._edits = 0

    def _replies(self) -> list[str]:
        """Return the model's reply to each request, which is empty if the request failed."""
        pattern = r"^LLM RESPONSE \d\S*\n((?:ASSISTANT .*\n)*)"
        replies = re.findall(pattern, _text_of(self._history), re.MULTILINE)
        return [re.sub(r"(?m)^ASSISTANT ", "", reply).strip() for reply in replies]

    def _is_own(self, line: str) -> bool:
        """Whether Aider wrote this line of its output, and not the model."""
        return not any(line in reply for reply in self._replies())

    def read(self, output: bytes) -> Iterator[Signal]:
        line = output.decode(errors="replace").strip()[:2000]
        if line:
            self._lines = [*self._lines[-_MAX_LINES:], line]
        if line.startswith("Applied edit to ") and self._writes and self._is_own(line):
            self._edits += 1
            path = line.removeprefix("Applied edit to ")
            yield protocol.FileTouched(f"edit-{self._edits}", "edit", path)
        elif line.startswith("Skipping edits to "):
            yield protocol.Notice(f"Aider: {line}")
        elif line.startswith("Retrying in ") and self._replies()[-2:] == ["", ""]:
            yield protocol.Abort()  # it would go on for over a minute
        elif line.startswith(_NO_KEY) and not self._history.exists():
            yield protocol.Abort()  # it would wait for a login in the browser

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        replies, usage = self._replies(), self._usage()
        answer = re.sub(r"(?s)^<think>.*?</think>\s*", "", replies[-1]) if replies else ""
        for line in self._lines:
            if re.fullmatch(_GAVE_UP, line) and self._is_own(line):
                return TurnReport(answer, None, usage, cut_short=line)
        if answer and exit_code == 0:  # it exits with 0 after a failed request too
            return TurnReport(answer, None, usage)
        return TurnReport(answer, self._fault(exit_code, stderr), usage)

    def _fault(self, exit_code: int | None, stderr: str) -> TurnFault:
        for line in reversed(self._lines):
            error = re.match(r"litellm\.(\w+):", line)
            if not (error or line.startswith(_NO_KEY)) or not self._is_own(line):
                continue
            if not error or error[1] == "AuthenticationError":
                fix = "set the provider's key, such as OPENAI_API_KEY"
                return TurnFault(
                    "auth", f"Aider has no key, or its key was refused ({line}); {fix}"
                )
            if error[1] in _CAPACITY or "overloaded_error" in line:
                lasting = "exceeded your current quota" in line
                return TurnFault(
                    "capacity", f"Aider's provider is at capacity: {line}", None, lasting
                )
            return TurnFault("provider", f"Aider failed: {line}")
        return protocol.no_result("Aider", exit_code, stderr.strip() or "\n".join(self._lines[-3:]))

    def _usage(self) -> Usage:
        events = [parse_event(line.encode()) for line in _text_of(self._analytics).split("\n")]
        sent = [as_dict(e.get("properties")) for e in events if e.get("event") == "message_send"]
        if not sent:
            return Usage()
        return Usage(
            usd=sum(as_float(one.get("cost")) or 0 for one in sent) or None,  # 0 is unpriced
            input=sum(as_int(one.get("prompt_tokens")) for one in sent),
            output=sum(as_int(one.get("completion_tokens")) for one in sent),
        )
