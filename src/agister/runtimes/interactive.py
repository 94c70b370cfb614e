"""How each agent CLI is started for a person. It keeps the user's own settings and prompts."""

import json
import re
import uuid
from collections.abc import Mapping
from pathlib import Path

from agister.common.errors import RunError
from agister.common.jsonvalues import parse_json
from agister.runtimes.coerce import Json, as_strs
from agister.runtimes.config.files import as_toml
from agister.runtimes.protocol import SessionCommand, SessionRequest, option_words

OPENCODE_CONFIG = "OPENCODE_CONFIG_CONTENT"


def claude_code(request: SessionRequest) -> SessionCommand:
    session = request.session or str(uuid.uuid4())
    options = {
        "--resume" if request.session else "--session-id": session,
        "--model": request.model,
        "--effort": request.effort,
        "--permission-mode": "plan" if request.plans else None,
        "--append-system-prompt-file": _context_file(request),
    }
    return SessionCommand([*request.command, *option_words(options)], {}, session)


def codex(request: SessionRequest) -> SessionCommand:
    # Its shared server would have another environment, and could go on writing after the session.
    argv = [*request.command, "--no-daemon", "-C", str(request.cwd)]
    argv += option_words({"-m": request.model, "-s": "read-only" if request.plans else None})
    settings = {"model_reasoning_effort": request.effort, "developer_instructions": request.context}
    for key, value in settings.items():
        argv += ["-c", f"{key}={as_toml(value)}"] if value else []
    return SessionCommand([*argv, *option_words({"resume": request.session})], {}, request.session)


def opencode(request: SessionRequest) -> SessionCommand:
    env = {}
    if context := _context_file(request):
        inline = opencode_inline_config(request.env)
        inline["instructions"] = [*as_strs(inline.get("instructions")), context]
        env[OPENCODE_CONFIG] = json.dumps(inline)
    options = {
        "-s": request.session,
        "-m": request.model,
        "--agent": "plan" if request.plans else None,
    }
    return SessionCommand([*request.command, *option_words(options)], env, request.session)


def opencode_inline_config(env: Mapping[str, str]) -> Json:
    try:
        inline = parse_json(env.get(OPENCODE_CONFIG, "").strip() or "{}")
    except ValueError:
        inline = None
    if not isinstance(inline, dict):
        fix = "write it with no comments and no trailing commas"
        raise RunError("input", f"{OPENCODE_CONFIG} is not a JSON object", fix)
    return inline


def pi(request: SessionRequest) -> SessionCommand:
    session = request.session or str(uuid.uuid4())
    options = {
        "--session" if request.session else "--session-id": session,
        "--session-dir": pi_session_folder(request.env, request.began_in),
        "--model": request.model,
        "--thinking": request.effort,
        "--tools": "read,grep,find,ls" if request.plans else None,
        "--append-system-prompt": _context_file(request),
    }
    return SessionCommand([*request.command, *option_words(options)], {}, session)


def pi_session_folder(env: Mapping[str, str], cwd: Path) -> str:
    """Return Pi's usual folder. Unless it is passed, a repository's settings can move it."""
    if chosen := env.get("PI_CODING_AGENT_SESSION_DIR"):
        return chosen
    home = env.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"
    name = re.sub(r"[/\\:]", "-", str(cwd).lstrip("/"))
    return str(Path(home, "sessions", f"--{name}--"))


def _context_file(request: SessionRequest) -> str | None:
    if not request.context:
        return None
    path = request.scratch / "context.md"
    path.write_text(request.context)
    return str(path)
