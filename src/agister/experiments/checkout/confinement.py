"""What an experiment's programs are kept from, and whether a sandbox can do that here."""

import asyncio
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct, structs

from agister.common.errors import RunError
from agister.common.threads import in_thread
from agister.engine.isolation.apart import keep_apart
from agister.engine.programs import Programs
from agister.engine.sandbox.enclosure import RunSandboxes
from agister.engine.sandbox.git_folders import git_folders
from agister.experiments.bundle import Bundle
from agister.experiments.model import ExperimentPlan, FrozenVariant
from agister.record.request import Apart, Request
from agister.settings.formats.sandbox import SandboxSettings
from agister.supervisor.executor import find_executor
from agister.supervisor.sandbox.probe import why_unavailable
from agister.worktree.checkout.git_config import GitConfig
from agister.worktree.checkout.listing import listed_worktrees
from agister.worktree.checkout.private_git import lfs_store
from agister.worktree.git import repository_at


class Confinement(Struct, frozen=True):
    home: Path
    apart: Apart
    trouble: tuple[str, str] | None  # why no sandbox starts here, and the fix

    def sandbox(self, wanted: SandboxSettings | None) -> SandboxSettings | None:
        """Return `wanted` where a sandbox works."""
        return None if self.trouble else wanted

    def require(self, variants: Sequence[FrozenVariant]) -> None:
        """Refuse variants that must have a sandbox, where none works."""
        if self.trouble and any(variant.needs_sandbox for variant in variants):
            cause = f"the experiment needs a sandbox, which cannot start: {self.trouble[0]}"
            raise RunError(
                "runtime", cause, self.trouble[1], "remove `sandbox` from the experiment"
            )

    def applied(self, request: Request, variant: FrozenVariant) -> Request:
        """Return an attempt's request, kept apart. A resume of its run keeps that."""
        self.require([variant])
        sandbox = self.sandbox(variant.sandbox)
        settings = structs.asdict(sandbox) if sandbox else {}
        return structs.replace(
            request, sandbox=sandbox is not None, sandbox_settings=settings, apart=self.apart
        )

    def programs(self, checkout: Path, owner: str = "") -> Programs:
        """Return what starts programs in a checkout outside a run. `owner` marks the processes."""
        programs = Programs(checkout.resolve(), owner)
        programs.sandboxes = RunSandboxes(self.home)
        keep_apart(programs, self.apart)
        return programs


async def confinement(bundle: Bundle, plan: ExperimentPlan, home: Path) -> Confinement:
    """Find what holds a plan's answers. This starts a sandbox, so call it once."""
    root = Path(plan.origin.repository)
    graders = {file.digest for task in plan.sealed.tasks for file in task.grader.files.values()}
    originals = [
        root / path
        for path, held in plan.origin.originals.items()
        if held in graders or Path(path).parent.name == "experiments"
    ]
    return await confinement_from(root, home, [bundle.folder, *originals])


async def confinement_from(root: Path, home: Path, hidden: Sequence[Path] = ()) -> Confinement:
    """Keep programs from the repository at `root`, and from `hidden`."""
    checkouts = await in_thread(lambda: _real(_copies_of(root)))
    # Other attempts have their own temporary folders in that one.
    apart = Apart(checkouts=checkouts, hidden=_real([*hidden, Path(tempfile.gettempdir())]))
    trouble = await why_unavailable(
        find_executor(), "experiment", asyncio.Event(), network=True, memory=False, pids=False
    )
    return Confinement(home.resolve(), apart, trouble)


def _real(paths: Sequence[Path]) -> list[str]:
    return sorted({str(path.resolve()) for path in paths})


def _copies_of(root: Path) -> list[Path]:
    """List the repository's worktrees and git directories, and those of the clones it draws on."""
    found: list[Path] = []
    pending, seen = [root], set[Path]()
    while pending:
        if (folder := pending.pop().resolve()) in seen:
            continue
        seen.add(folder)
        found.append(folder)
        if repository := repository_at(folder):
            config = GitConfig(folder)
            found += [Path(facts["worktree"]) for facts in listed_worktrees(repository.common_dir)]
            stores = [*git_folders(folder), lfs_store(repository, config)]
            found += [path for path in stores if not path.is_relative_to(folder)]
            lenders = [path.parent for path in stores if (path / "pack").is_dir()]
            for other in (*lenders, *_local_remotes(folder, config)):
                pending.append(other.parent if other.name == ".git" else other)
    return found


def _local_remotes(root: Path, config: GitConfig) -> Iterator[Path]:
    for name, url in config.in_scopes("local", "worktree"):
        if url and name.startswith("remote.") and name.endswith((".url", ".pushurl")):
            written = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
            for suffix in ("", ".git"):
                path = root / os.path.expanduser(written + suffix)  # noqa: PTH111 (Path may raise)
                if any(os.path.lexists(path / name) for name in ("objects", ".git")):
                    yield path
