"""One adapter for each agent CLI: a turn in, argv out; output in, typed signals out."""

from functools import cache
from importlib import import_module
from typing import cast

from agister.common.errors import AgisterError
from agister.common.text import one_line, suggest
from agister.runtimes.protocol import Adapter, Capabilities

ENTRY_POINT_GROUP = "agister.runtimes"

# Each built-in adapter, with the variables that its CLI sets for its own children. No program
# of a run inherits those. They are listed here so that a run imports only the adapters it uses.
ADAPTERS: dict[str, tuple[str, ...]] = {
    "claude-code": (
        *("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT"),
        *("CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SIMPLE", "CLAUDE_PROJECT_DIR", "CLAUDE_PID"),
        *("CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_EXECPATH"),
        *("CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_EFFORT"),
        *("CLAUDE_CODE_PERSONS_COREDUMP_FILTER", "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS"),
        "AI_AGENT",
    ),
    "codex": (
        *("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_VERSION", "CODEX_CI"),
        *("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_MANAGED_BY_NPM"),
        *("CODEX_MANAGED_PACKAGE_ROOT", "CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS"),
    ),
    "opencode": ("OPENCODE", "OPENCODE_PID"),
    "pi": (
        *("PI_CODING_AGENT", "PI_SESSION_ID", "PI_SESSION_FILE", "PI_MODEL", "PI_PROVIDER"),
        *("PI_REASONING_LEVEL", "AI_AGENT"),
    ),
    "aider": (),
    "vibe": (),
    "gemini": ("GEMINI_CLI",),
    "acp": (),
    "command": (),
    "scripted": (),
}
# Those with `Capabilities.interactive`, so that advice can name `runs open` and import none.
INTERACTIVE = ("claude-code", "codex", "opencode", "pi")


def adapter_named(name: str) -> Adapter:
    """Return the built-in adapter of that name, or else an installed one. Raises AgisterError."""
    if name not in ADAPTERS:
        return _installed_adapter(name)
    return cast("Adapter", import_module(f"{__name__}.adapters.{name.replace('-', '_')}"))


@cache
def _installed_adapter(name: str) -> Adapter:
    from importlib.metadata import entry_points  # slow to import

    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        fix = suggest(name, [*ADAPTERS, *installed.names])
        raise AgisterError(f"{name!r} is not a known adapter", fix, category="not_found")
    entry = installed[name]
    package = entry.dist.name if entry.dist else entry.module
    subject = f"the adapter {name!r} of the package {package} ({entry.value})"
    fix = f"install a version of {package} that works with this Agister, or use another adapter"
    try:
        adapter = entry.load()
    except (Exception, SystemExit) as error:
        problem = one_line(f"{type(error).__name__}: {error}", 300)
        raise AgisterError(f"{subject} cannot be loaded: {problem}", fix) from None
    if not isinstance(adapter, Adapter) or not isinstance(adapter.CAPABILITIES, Capabilities):
        raise AgisterError(f"{subject} needs CAPABILITIES and start", fix)
    return adapter
