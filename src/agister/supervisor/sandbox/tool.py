"""Find the program that makes sandboxes, and say what to do when it fails."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from agister.supervisor.confinement import SandboxError

_VARIABLE = "AGISTER_SANDBOX_TOOL"
_INSTALL = {
    "bwrap": "install bubblewrap 0.8 or later, as with `sudo apt-get install bubblewrap`",
    "srt": "install it with `npm install -g @anthropic-ai/sandbox-runtime`",
}
_APPARMOR = (
    "AppArmor restricts user namespaces here, as on Ubuntu 24.04: put the line "
    "`abi <abi/4.0>, profile bwrap {bwrap} flags=(unconfined) {{ userns, }}` in "
    "/etc/apparmor.d/bwrap and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`"
)
# The kernel's settings that forbid user namespaces, each with the value that does and the remedy.
_SWITCHES = (
    ("kernel/apparmor_restrict_unprivileged_userns", "1", _APPARMOR),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "run `sudo sysctl kernel.unprivileged_userns_clone=1`",
    ),
    ("user/max_user_namespaces", "0", "run `sudo sysctl user.max_user_namespaces=15000`"),
)


def find_tool() -> Path:
    """Return the path of `bwrap` or `srt`. Raises SandboxError."""
    chosen = os.environ.get(_VARIABLE)
    wanted = chosen or ("bwrap" if sys.platform == "linux" else "srt")
    name = Path(wanted).name
    if name not in _INSTALL:
        raise SandboxError(f"{_VARIABLE} is {wanted!r}", "set it to bwrap, srt or the path of one")
    if found := shutil.which(wanted, path=search_path()):
        return Path(found).absolute()
    fix = f"{_INSTALL[name]}, or unset {_VARIABLE}" if chosen else _INSTALL[name]
    raise SandboxError(f"the sandbox needs {wanted}, which is not installed", fix)


def search_path() -> str:
    """Put the system's folders first: PATH often begins with one that an agent can write to."""
    return os.pathsep.join(["/usr/bin", "/bin", *filter(os.path.isabs, os.get_exec_path())])


def start_failure(tool: Path, message: str) -> SandboxError:
    return SandboxError(f"the sandbox cannot start ({message})", fix_for(tool, message))


def fix_for(tool: Path, message: str, settings: Path = Path("/proc/sys")) -> str:
    """Advise on a tool that printed `message` and started nothing."""
    if "Unknown option" in message:
        return _INSTALL["bwrap"]
    if any(word in message for word in ("namespace", "uid map", "RTM_NEW", "mount proc")):
        for name, forbidding, fix in _SWITCHES:
            with suppress(OSError):
                if (settings / name).read_text().strip() == forbidding:
                    return fix.format(bwrap=tool if tool.name == "bwrap" else "/usr/bin/bwrap")
        return (
            "allow user namespaces; a Docker container needs `--security-opt` with each of "
            "seccomp=unconfined, apparmor=unconfined and systempaths=unconfined"
        )
    if "cannot listen on port" in message:
        return "in `sandbox.domains`, give loopback a port above 1023, or no port"
    if tool.name == "srt" and "dependencies" in message:
        return "install what it names; on Linux srt needs bubblewrap, socat and ripgrep"
    return f"mend what that names, or install {tool.name} again"
