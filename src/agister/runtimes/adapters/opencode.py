"""OpenCode, through `opencode run --format json`."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from agister.common.errors import Fix, RunError
from agister.runtimes import images, interactive, protocol
from agister.runtimes.coerce import Json, as_dict, as_float, as_int, as_str, first_str, parse_event
from agister.runtimes.config import opencode as config
from agister.runtimes.inherit import sources
from agister.runtimes.protocol import Send, Signal, TurnFault, TurnReport, TurnRequest, Usage
from agister.runtimes.sandbox.other_clis import opencode_needs
from agister.runtimes.servers import opencode as servers

CAPABILITIES = protocol.Capabilities(
    command=("opencode",),
    install="npm install -g opencode-ai",
    sandbox_needs=opencode_needs,
    reports_tools=False,  # only once they have ended
    shortfalls=(
        "It reports no cost for a model that it has no prices for.",
        "It searches only if ripgrep is on PATH, or can be downloaded.",
        "It runs the plugins in your own OpenCode configuration, whatever the plan.",
    ),
    # With the project's configuration off, it loads none of these itself.
    instructions=(("AGENTS.md",), ("CLAUDE.md", ".claude/CLAUDE.md")),
    takes_images=True,
    interactive=interactive.opencode,
    team_sources=sources.opencode,
    left_out=config.left_out,
    servers=servers.SUPPORT,
)

_CONFIG = interactive.OPENCODE_CONFIG
# Git and OpenCode run what these name; node_modules has too many links to list.
_NOT_EDITED = (".git", ".opencode", "node_modules", *config.NAMES)
_SWITCHES = {
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",  # it can run code, and OpenCode writes to it
    "OPENCODE_PURE": "1",  # plugins act outside the permissions
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
}
# Formatters and language servers are programs that the plan did not grant.
_FIXED = {"share": "disabled", "snapshot": False, "formatter": False, "lsp": False}
# Only its log shows a retry, so stderr is merged into the stream of events.
_WITH_LOG = ("/bin/sh", "-c", 'exec "$@" 2>&1', "sh")
_FAILED_CALL = (
    r'timestamp=\S+ level=ERROR \S+ message="stream error" '
    r'.*?session\.id=(\w+) small=false .*?error\.error="?(?:AI_\w+: )?(.*?)"?$'
)
# The log has no status code. A refusal that this misses is classed once the retries end.
_BUSY = r"(?i)\b(?:429|529)\b|rate.?limit|too many requests|overloaded|usage limit|quota"
_SPENT = r"(?i)usage.?limit|insufficient.quota|current quota|credit balance"
_REFUSED = ("The user rejected permission", "The user has specified a rule")
_SUBJECTS = ("command", "filePath", "pattern", "url", "query")


def start(turn: TurnRequest) -> protocol.Exchange:
    if "bash" not in turn.primitives and (plugin := next(_plugins(turn.cwd), None)):
        message = f"OpenCode would run plugin code from {plugin}, which the plan does not allow"
        other_agent = Fix("choose another agent with {option}", "agent")
        raise RunError("runtime", message, "remove it", other_agent)
    return OpenCodeExchange(turn)


def _plugins(cwd: Path) -> Iterator[Path]:
    """Find the project's plugins. OpenCode has a second loader, which no switch turns off."""
    for folder in (cwd, *cwd.parents):
        yield from folder.glob(".opencode/plugin*/*.[jt]s")
        for path in config.project_paths(folder):
            with suppress(OSError):  # then OpenCode cannot read it either
                # An escaped letter could spell the key.
                if path.is_file() and re.search(rb'"plugins?"|\\u00[67]', path.read_bytes()):
                    yield path
        if (folder / ".git").exists():
            return


def _permissions(turn: TurnRequest, inline: Json) -> Json:
    """Return the turn's permission rules, of which the last that matches wins."""
    harmless = ("invalid", "todowrite", "doom_loop")  # a loop is for the stale limits to judge
    outside = ["external_directory"] if "host.write" in turn.granted else []
    rules = config.permissions(turn.place, [*turn.primitives, *outside], inline)
    if "edit" in rules and not outside:
        names = (*_NOT_EDITED, *_links(turn.cwd))
        closed = [f"{a}{name}{z}" for name in names for a in ("", "*/") for z in ("", "/*")]
        last = dict.fromkeys(closed, "deny")
        rules["edit"] = {key: rule for key, rule in rules["edit"].items() if key not in last} | last
    if turn.also_reads and not outside:
        folders = [f"{folder}/*" for folder in turn.also_reads]
        rules["external_directory"] = {"*": "deny", **dict.fromkeys(folders, "allow")}
        if "edit" in rules:  # it judges these by their path from the worktree
            rules["edit"] |= dict.fromkeys(("../*", *folders), "deny")
    # webfetch takes no patterns.
    plain = {tool: rule["*"] for tool, rule in rules.items() if len(rule) == 1}
    plain |= servers.permissions(turn, inline)
    return {"*": "deny", **dict.fromkeys(harmless, "allow"), **rules, **plain}


def _links(cwd: Path) -> Iterator[str]:
    """Yield a pattern for each symbolic link, since OpenCode judges a path by its spelling."""
    for folder, folders, files in os.walk(cwd):
        folders[:] = [name for name in folders if name not in _NOT_EDITED]
        for path in (Path(folder, name) for name in (*folders, *files)):
            if path.is_symlink():
                # Braces would be expanded, and a key of digits alone would be sorted first.
                yield re.sub(r"[^\w./-]|(?<=\d)$", "*", os.path.relpath(path, cwd), flags=re.ASCII)


def _configuration(turn: TurnRequest, agent: str) -> str:
    inline = interactive.opencode_inline_config(turn.env)
    own = {agent: {"mode": "primary", "permission": _permissions(turn, inline)}}
    agents = {"agent": as_dict(inline.get("agent")) | own, "default_agent": agent}
    return json.dumps(inline | _FIXED | agents | servers.configuration(turn, inline))


class OpenCodeExchange(protocol.Exchange):
    def __init__(self, turn: TurnRequest) -> None:
        self._denied = ""
        self.opening = Send.only(turn.message)
        # Agents of one name are merged, so this one has a name that no configuration can know.
        agent = f"agister-{os.urandom(4).hex()}"
        self.env = _SWITCHES | {_CONFIG: _configuration(turn, agent)} | servers.variables(turn)
        self._turn = turn
        self.argv = [
            *(*_WITH_LOG, *turn.command, "run", "--format", "json", "--dir", str(turn.cwd)),
            *("--agent", agent, "--print-logs", "--log-level", "WARN" if turn.servers else "ERROR"),
            f"--title=Agister {turn.step}",  # or it asks the model for one
        ]
        options = {"--model": turn.model, "--variant": turn.effort, "--session": turn.session}
        self.argv += [f"{flag}={value}" for flag, value in options.items() if value]
        self.argv += [f"--file={path}" for path in images.as_files(turn)]
        self._model = turn.model
        self._texts: list[str] = []
        self._earlier = ""
        self._reason = ""
        self._fault: TurnFault | None = None
        self._usage = Usage()
        self._log = ""

    def read(self, output: bytes) -> Iterator[Signal]:
        event = parse_event(output)
        if not event:
            yield from self._read_log_line(output[:4000].decode(errors="replace").strip())
        if session := as_str(event.get("sessionID")):
            yield protocol.SessionSeen(session, self._model)
        part = as_dict(event.get("part"))
        match event.get("type"):
            case "step_start":
                self._earlier = "\n\n".join(self._texts).strip() or self._earlier
                self._texts, self._reason, self._fault = [], "", None
            case "text":
                self._texts.append(as_str(part.get("text")))
            case "tool_use":
                for signal in _tool_signals(part):
                    if isinstance(signal, protocol.Denied):
                        self._denied = signal.tool
                    yield signal
            case "step_finish":
                self._reason = as_str(part.get("reason"))
                self._usage = _add_usage(self._usage, part)
            case "error":  # the first is the cause
                self._fault = self._fault or _fault(as_dict(event.get("error")))

    def _read_log_line(self, line: str) -> Iterator[Signal]:
        plain = re.sub(r"\x1b\[[\d;]*m|^timestamp=.*? message=| cause=.*", "", line)
        self._log = f"{self._log}\n{plain}"[-8000:]
        yield from servers.failures(self._turn, line)
        if not (failed := re.match(_FAILED_CALL, line)):
            return
        session, message = failed.groups()
        yield protocol.SessionSeen(session, self._model)
        if re.search(_BUSY, message):  # it would wait in silence, for as long as it is told to
            self._fault = _at_capacity(message, message)
            yield protocol.Abort()
        else:
            yield protocol.Notice(f"OpenCode: a model call failed: {message}")

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        fault, cut_short, partial = self._fault, None, False
        if fault:
            if fault.kind == "provider" and not self._reason:
                fault = TurnFault("provider", fault.message + protocol.last_words(self._log))
        elif self._reason in ("length", "content-filter", "error"):
            cut_short = self._reason
        elif not self._reason or (self._reason != "stop" and exit_code != 0):
            fault, partial = protocol.no_result("OpenCode", exit_code, self._log + stderr), True
        elif self._reason == "tool-calls":
            denied = f", after it was denied {self._denied}" if self._denied else ""
            cause = f"OpenCode stopped before it had answered{denied}"
            fault = TurnFault("provider", cause, by_agent=True)
        answer = "\n\n".join(self._texts)
        return TurnReport(
            answer, fault, self._usage, partial=partial, earlier=self._earlier, cut_short=cut_short
        )


def _tool_signals(part: Json) -> Iterator[Signal]:
    call, tool = as_str(part.get("callID")), as_str(part.get("tool"))
    state = as_dict(part.get("state"))
    arguments = as_dict(state.get("input"))
    failed = tool == "invalid" or state.get("status") != "completed"
    denied = as_str(state.get("error")).startswith(_REFUSED)
    if tool == "invalid":  # how it reports a call to a tool that the model was not given
        tool = as_str(arguments.get("tool"))
        denied = "unavailable tool" in as_str(arguments.get("error"))
    paths = [as_str(arguments.get("filePath"))] if tool in ("write", "edit") else []
    if tool == "apply_patch":
        header = r"(?m)^\*\*\* (?:\w+ File|Move to): *(.*\S)"
        paths = re.findall(header, as_str(arguments.get("patchText")))
    subject = first_str(arguments, _SUBJECTS) or " ".join(paths)
    yield protocol.ToolStarted(call, tool, subject, arguments)
    yield from protocol.tool_ended(
        call, tool, arguments, failed, denied, paths, servers.seconds_taken(state)
    )


def _add_usage(usage: Usage, step: Json) -> Usage:
    tokens = as_dict(step.get("tokens"))
    cache = as_dict(tokens.get("cache"))
    shares = (
        as_float(step.get("cost")) or 0,
        as_int(tokens.get("input")) + as_int(cache.get("write")),
        as_int(cache.get("read")),
        as_int(tokens.get("output")) + as_int(tokens.get("reasoning")),
    )
    sums: list[Any] = [(so_far or 0) + share for so_far, share in zip(usage, shares, strict=True)]
    # It writes 0 for a price or a count that it does not know.
    return Usage(sums[0] or None, *sums[1:]) if any(sums) else Usage()


def _at_capacity(message: str, details: str) -> TurnFault:
    lasting = bool(re.search(_SPENT, details))
    return TurnFault("capacity", f"OpenCode's provider is at capacity: {message}", lasting=lasting)


def _fault(error: Json) -> TurnFault:
    data, name = as_dict(error.get("data")), as_str(error.get("name"))
    message, status = as_str(data.get("message")) or name, as_int(data.get("statusCode"))
    if status == 401 or name == "ProviderAuthError":
        fix = "run `opencode auth login`, or set the provider's key"
        return protocol.logged_out("OpenCode", message, fix)
    if status in (429, 503, 529):
        return _at_capacity(message, message + as_str(data.get("responseBody")))
    return TurnFault("provider", f"OpenCode failed: {message}")
