"""Turn a step's sandbox into the confinement of one program, and clear up after that."""

import os
import shutil
import stat
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from itertools import filterfalse
from pathlib import Path

from agister.common.errors import RunError
from agister.common.files import MIB, write_atomically
from agister.common.secrets.forge_logins import login_folders
from agister.common.threads import in_thread
from agister.engine.sandbox import variables
from agister.engine.sandbox.cut_off import noted
from agister.engine.sandbox.enclosure import Enclosure, RunSandboxes
from agister.engine.sandbox.git_folders import git_folders
from agister.engine.sandbox.guarded import GuardedPaths
from agister.engine.sandbox.toolchains import Toolchains, own_python
from agister.plan.sandbox.rules import bytes_of
from agister.runtimes.sandbox.needs import SandboxNeeds
from agister.supervisor.confinement import Confinement
from agister.supervisor.process import Program
from agister.worktree.checkout.private_git import GLOBAL_CONFIG


def users_homes() -> list[Path]:
    """Return HOME, and the account's own home if HOME is set to another folder."""
    import pwd

    homes = [Path.home()]
    with suppress(KeyError):
        homes.append(Path(pwd.getpwuid(os.getuid()).pw_dir))
    return [home for home in dict.fromkeys(each.resolve() for each in homes) if home != home.parent]


@asynccontextmanager
async def confined(
    program: Program, enclosure: Enclosure, root: Path, shared: RunSandboxes
) -> AsyncIterator[Program]:
    """Yield the program with its confinement. It must have ended when the block does."""
    box = _Box(program, enclosure, root, shared)
    try:
        yield await in_thread(box.program)
    finally:
        await in_thread(box.clear_up)


class _Box:
    def __init__(
        self, program: Program, enclosure: Enclosure, root: Path, shared: RunSandboxes
    ) -> None:
        self._program, self._enclosure, self._root, self._shared = program, enclosure, root, shared
        self._needs = enclosure.needs or SandboxNeeds()
        self._temp = Path(tempfile.mkdtemp(prefix="agister-")).resolve()
        self._note = ExitStack()
        home = Path.home().resolve()  # if that is a checkout, its toolchains are still needed
        self._apart_from = [each for each in shared.apart_from if not home.is_relative_to(each)]
        self._guarded: GuardedPaths | None = None

    def program(self) -> Program:
        enclosure, root, needs = self._enclosure, self._root, self._needs
        settings, home = enclosure.settings, Path.home()
        if self._shared.apart_from:
            needs.keep_sessions_in(root.with_name(f"{root.name[:100]}.sessions"))
        writable = [*self._listed(settings.write, make=True), *([root] if enclosure.writes else [])]
        if any(path.is_relative_to(root) for path in writable):
            self._guarded = GuardedPaths(root, self._shared.home)
            self._note.enter_context(noted(self._shared.home, root, self._guarded.before))
        installed = variables.installed_caches(self._program.env, home)
        git, agisters = git_folders(root), self._shared.home
        shown = (*self._listed(settings.read), *self._needed(), *map(Path, installed.values()))
        # Listing a toolchain must not make a part of `write` read-only.
        readable = [
            path
            for path in shown
            if path.is_relative_to(agisters) or not any(map(path.is_relative_to, writable))
        ]
        readable += [root, *git, *needs.reads]
        if self._guarded:
            guarded = [*self._guarded.read_only, *git]
            writable = [p for p in writable if not _leads_into(p, guarded)]
            readable += guarded
        env = variables.without_secrets(self._program.env, enclosure) | installed
        env |= variables.cache_variables(env, home, self._temp, writable) | needs.env
        if self._shared.apart_from and not settings.domains:
            env = variables.offline_defaults(root) | env
        # These can lie outside the home. One that `read` names itself is meant to be seen.
        logins = [p for p in login_folders(self._program.env, home, git) if p not in readable]
        hidden = [*users_homes(), agisters, *needs.hidden, *logins]
        hidden += [*self._shared.apart_from, *self._shared.hidden]
        confinement = Confinement(
            temp=self._temp,
            hidden=hidden,
            readable=[p for p in dict.fromkeys(readable) if p.is_absolute() and p not in hidden],
            writable=[*writable, *needs.writes, *self._own_folders()],
            domains=[*needs.hosts, *settings.domains],
            memory=bytes_of(settings.memory or ""),
            pids=settings.pids,
            on_refused_host=partial(self._shared.refuse, enclosure),
        )
        return self._program._replace(env=env, confinement=confinement)

    def _listed(self, paths: list[str], *, make: bool = False) -> Iterator[Path]:
        """Yield the paths of `read` or `write`. A missing one to write is made, as a folder."""
        for written in paths:
            path = Path(os.path.normpath(self._root / Path(written).expanduser()))
            real = Path(os.path.realpath(path))
            if path.is_relative_to(self._root) and not real.is_relative_to(self._root):
                cause = f"the sandbox's path {written} leads out of the worktree through a link"
                raise RunError("settings", cause, "remove the link", "list where it leads instead")
            if make:
                with suppress(OSError):
                    real.mkdir(parents=True)
            yield from (path, real)

    def _needed(self) -> Iterator[Path]:
        """Yield its inputs and toolchains. An agent may have made a link in the worktree."""
        program, enclosure, root = self._program, self._enclosure, self._root
        tools = Toolchains(program.env, root, Path.home())
        paths = [*self._shared.inputs, *enclosure.reads, *own_python()]
        paths += filterfalse(self._is_kept_apart, tools.paths(program.cwd))
        for path in tools.of_programs(enclosure.programs, program.cwd):
            if not self._is_kept_apart(path) or _is_only_a_program(path):
                paths.append(path)
        if (config := Path(program.env.get("GIT_CONFIG_GLOBAL", ""))).name == GLOBAL_CONFIG:
            paths.append(config)
        homes = users_homes()
        for path in dict.fromkeys(paths):
            if not (path.is_relative_to(root) or any(home.is_relative_to(path) for home in homes)):
                yield path

    def _is_kept_apart(self, path: Path) -> bool:
        return _leads_into(path, self._apart_from) if self._apart_from else False

    def _own_folders(self) -> Iterator[Path]:
        if self._enclosure.scratch:
            yield self._enclosure.scratch
        # In a fork or a goal, a check leaves the list of the modules that it imported here.
        bytecode = Path(os.path.realpath(self._program.env.get("PYTHONPYCACHEPREFIX", "/")))
        if bytecode.is_relative_to(self._shared.home) and bytecode.name.endswith("bytecode"):
            bytecode.mkdir(exist_ok=True)
            yield bytecode

    def clear_up(self) -> None:
        try:
            self._set_aside()
        finally:
            for folder in filter(None, (self._temp, self._enclosure.scratch)):
                _open_up(folder)
            shutil.rmtree(self._temp, ignore_errors=True)
            for link, real in self._needs.logins.items():
                _keep_renewed_login(link, real)

    def _set_aside(self) -> None:
        with self._note:
            warnings = self._guarded.after_program() if self._guarded else []
        if recorder := self._shared.recorder:
            for warning in warnings:
                recorder.warn(warning, self._enclosure.step)


def _leads_into(path: Path, folders: list[Path]) -> bool:
    spellings = path, Path(os.path.realpath(path))
    return any(each.is_relative_to(folder) for each in spellings for folder in folders)


def _is_only_a_program(path: Path) -> bool:
    """Whether it is a file or installed packages, and not a folder of a repository's own code."""
    return path.is_file() or path.name == "node_modules" or (path.parent / "pyvenv.cfg").is_file()


def _open_up(top: Path) -> None:
    """Make every folder removable. Old Pythons follow links when they do that themselves."""
    with suppress(OSError):
        top.chmod(0o700)
    for folder, inner, _ in os.walk(top):
        for path in (Path(folder, name) for name in inner):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)


def _keep_renewed_login(link: Path, real: Path) -> None:
    """Store a login that the CLI saved in place of the link, since the old token is now void."""
    with suppress(OSError):
        status = link.lstat()
        is_in_place = link.parent.resolve() == link.parent
        if is_in_place and stat.S_ISREG(status.st_mode) and 0 < status.st_size < MIB:
            write_atomically(real.resolve(), link.read_bytes(), mode=0o600)
