"""What a step says about the sandbox of one program, and what all sandboxes of a run share."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from agister.common.errors import RunError
from agister.common.text import listing
from agister.engine.recorder import Recorder
from agister.record import events
from agister.runtimes.sandbox.needs import SandboxNeeds
from agister.settings.formats.sandbox import SandboxSettings

SETUP_FIX = "it ran in a sandbox, so add the hosts and paths it needs to `setup_sandbox`"
_MAX_HOSTS = 100  # recorded for one step


class Enclosure(Struct, frozen=True):
    settings: SandboxSettings
    step: str | None = None
    writes: bool = False  # the worktree
    declared: Collection[str] = ()  # the variables that settings or an adapter set for it
    reads: Sequence[Path] = ()  # its inputs and skills
    programs: Sequence[str] = ()  # the words of an agent's command, and of those that it starts
    scratch: Path | None = None
    needs: SandboxNeeds | None = None


class RunSandboxes:
    """Holds the hosts that each step was refused. Outside a run it has no recorder."""

    def __init__(self, home: Path, recorder: Recorder | None = None) -> None:
        self.home = home.resolve()
        self.recorder = recorder
        self.inputs: Sequence[Path] = ()  # the files that the run was given
        self.apart_from: Sequence[Path] = ()  # checkouts: hidden, with the toolchains in them
        self.hidden: Sequence[Path] = ()
        self.of_setup: SandboxSettings | None = None
        self.of_probes: SandboxSettings | None = None
        self._refused: dict[str | None, list[str]] = {}

    def refuse(self, enclosure: Enclosure, host: str, port: int) -> None:
        quiet = enclosure.needs.quiet_hosts if enclosure.needs else ()
        if self.recorder is None or any(fnmatchcase(host, pattern) for pattern in quiet):
            return
        host = self.recorder.redactor.redact_all(f"[{host}]" if ":" in host else host)
        known = self._refused.setdefault(enclosure.step, [])
        if f"{host}:{port}" not in known and len(known) < _MAX_HOSTS:
            known.append(f"{host}:{port}")
            self.recorder.emit(events.HostRefused(host, port), enclosure.step)

    def explained(
        self, error: RunError, step: str | None, setting: str = "sandbox.domains"
    ) -> RunError:
        """Add to a step's error the hosts that it was refused, and the setting that allows them."""
        if not (hosts := self._refused.get(step)) or error.status != "failed":
            return error
        cause = f"{error.cause} (the sandbox refused {listing(hosts, 5)})"
        fix = f"if it needs that, add {listing(hosts, 5)} to `{setting}`"
        return RunError(
            error.kind,
            cause,
            fix,
            *error.fixes,
            field=error.field,
            limit=error.limit,
            step=error.step,
        )
