"""Which permissions a sandbox takes away, whatever tools a runtime has."""

from agister.settings.formats.process import Process
from agister.settings.formats.sandbox import SandboxSettings

# Any program in a sandbox can do these.
ALWAYS_POSSIBLE = frozenset(
    {
        *("repository.read", "repository.search", "repository.diff", "repository.history.read"),
        *("process.execute", "host.read"),
    }
)


def prevented(process: Process, sandbox: SandboxSettings | None) -> dict[str, str]:
    """Return each permission that the sandbox prevents, with the reason."""
    if sandbox is None:
        return {}
    reasons = {"repository.history.write": "no sandbox may write .git"}
    if process.workspace.access == "read-only":
        reasons["repository.write"] = "a reader's sandbox may not write the worktree"
    if not sandbox.domains:
        reasons["network"] = "its sandbox has no domains"
    if not any(path.startswith(("/", "~")) for path in sandbox.write):
        reasons["host.write"] = "its sandbox has no path outside the worktree in write"
    return reasons


def opened(process: Process, sandbox: SandboxSettings | None) -> set[str]:
    """Return the permissions that listing `domains` or `write` declares."""
    return {"network", "host.write"} - prevented(process, sandbox).keys() if sandbox else set()
