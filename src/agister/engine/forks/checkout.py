"""Make and prepare a fork's checkout, and give its programs their environment."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from agister.common.errors import Fix, RunError, reason
from agister.common.files import MIB, write_atomically
from agister.common.processes.blocking import stopping_when
from agister.common.text import listing
from agister.common.threads import in_thread
from agister.engine.agent.unstartable_checks import require_check_in_fork
from agister.engine.errors import restated
from agister.engine.forks.checkout_port import Port
from agister.engine.forks.checkout_setup import ForkSetup, SetupRun, fork_setup
from agister.engine.isolation.environment import (
    activated,
    agent_overrides,
    setup_env,
    without_relative_paths,
)
from agister.engine.isolation.other_checkouts import OtherCheckouts
from agister.engine.isolation.own_code import OwnCode
from agister.engine.isolation.shared_installs import refuse_shared_install
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.engine.recorder import Recorder
from agister.engine.workspace.workspace import Workspace
from agister.settings.layers import FOLDER
from agister.worktree.checkout.foreign_commit import check_out_foreign
from agister.worktree.checkout.fork import NewFork, fork_repository, fork_source, remove_fork
from agister.worktree.checkout.private_git import GLOBAL_CONFIG
from agister.worktree.git import GitError, Repository, find_repository, repository_at

__all__ = ["ForkCheckout", "ForkSetup", "fork_setup"]

_FULL = (errno.ENOSPC, errno.EDQUOT)
_NEARLY_FULL = MIB
_PLENTY, _MANY = 8192 * MIB, 64  # free bytes, and forks at once


class _Made(msgspec.Struct):
    """Written last, so a checkout without it is half made."""

    port: int  # which its set-up may have written down
    copied: list[bytes]


class ForkCheckout:
    repository: Repository
    programs: Programs
    _others: OtherCheckouts

    def __init__(
        self,
        *,
        parent: Workspace,
        programs: Programs,
        recorder: Recorder,
        home: Path,
        setup: ForkSetup,
        root: Path,
        name: str,
        label: str,
    ) -> None:
        """`root.parent` is the fork's own folder. `label` is the value of AGISTER_FORK."""
        self._parent, self._outer_programs, self._recorder = parent, programs, recorder
        self._home, self._setup, self._root = home.resolve(), setup, root.resolve()
        self._name, self._label = name, label
        self._port: Port | None = None
        self._pull = recorder.record.request.pull_request

    def _beside(self, suffix: str) -> Path:
        return self._root.with_name(f"{self._root.name[:100]}.{suffix}")

    @property
    def ready_ns(self) -> int:
        """When it was made, by the clock that stamps its files."""
        return self._beside("json").stat().st_mtime_ns

    async def make(self, content: str, head: str | None, limits: Limits, *, prepare: bool) -> None:
        """Check out `content`, a tree of the parent's. A failure leaves no folder."""
        setup = SetupRun(self._setup, self._name, self._recorder) if prepare else None
        try:
            with stopping_when(limits.reason_to_stop):
                await self._make(content, head, limits, setup)
        except BaseException as error:
            failure = self._failure(error)
            self.close()
            with suppress(OSError):
                await in_thread(lambda: remove_fork(self._root.parent))
            if failure:
                raise failure from None
            raise
        finally:
            if setup:
                setup.save_log()  # only now, since a fork that filled the disk is gone

    async def _make(
        self, content: str, head: str | None, limits: Limits, setup: SetupRun | None
    ) -> None:
        parent, work = self._parent, self._beside("making")
        await in_thread(lambda: self._clear(work))
        if self._pull:
            await self._make_foreign(self._pull.commit, work)
            return
        source = await parent.in_thread(lambda: fork_source(parent.content, content, head, work))
        fork = await in_thread(lambda: NewFork(source, self._root, self._home, work))
        await self._check_out(fork)
        self._others = await in_thread(self._find_others)
        self._port, copied = Port(), set[str]()
        if setup:
            copied = await in_thread(lambda: self._copy_ignored(fork))
        if setup and self._setup.setup:
            self._open(self._port, copied)
            refuse_shared_install(self._setup.setup, self.programs.env, self._others, copied)
            await setup.run(self.programs, limits)
            self._warn_of_setup(*await in_thread(fork.restore))
        limits.check()
        self._finish(self._port, copied, work)

    async def _make_foreign(self, commit: str, work: Path) -> None:
        users = self._parent.need_git("a pull request is to be checked out")
        await in_thread(lambda: check_out_foreign(users, commit, self._root))
        self._others, self._port = await in_thread(self._find_others), Port()
        self._finish(self._port, set(), work)

    def _finish(self, port: Port, copied: set[str], work: Path) -> None:
        self._open(port, copied)
        shutil.rmtree(work)
        made = _Made(port.number, sorted(map(os.fsencode, copied)))
        write_atomically(self._beside("json"), msgspec.json.encode(made))

    def _copy_ignored(self, fork: NewFork) -> set[str]:
        # A goal's worktree lacks a .worktreeinclude that is not committed.
        settings_dir = self._recorder.record.request.settings_dir
        users = find_repository(Path(settings_dir)) if settings_dir else None
        patterns = [*self._setup.copy, FOLDER]  # steps may run scripts that lie in there
        return fork.copy_ignored(self._parent.root, patterns, users.root if users else None)

    async def _check_out(self, fork: NewFork) -> None:
        """Write the files, unless they would fill the disk that the run's record is on."""
        size = await in_thread(fork.size) if self._free() < _PLENTY else 0

        def check_out() -> None:
            if self._free() < size + _NEARLY_FULL:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            fork.check_out()

        is_tight = self._free() < size * _MANY  # then forks take turns, and see what is left
        await (self._parent.origin.in_thread if is_tight else in_thread)(check_out)

    def _free(self) -> int:
        return shutil.disk_usage(self._root.parent).free

    def _clear(self, work: Path) -> None:
        self._beside("json").unlink(missing_ok=True)
        for folder in (self._root, work, self._beside("bytecode")):
            remove_fork(folder)
        self._root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        work.mkdir()

    def _warn_of_setup(self, restored: list[str], ignored: list[str]) -> None:
        advice = "have it write only what git ignores"
        if restored:
            changed = f"setup changed {listing(restored, 5)}, which was put back in each fork"
            self._recorder.warn_once(f"{changed}; {advice}")
        if ignored:
            added = f"setup added {listing(ignored, 5)}, which no fork's patch will hold"
            self._recorder.warn_once(f"{added}; {advice}")

    def _failure(self, error: BaseException) -> RunError | None:
        """Word an error of the disk, git or the set-up. Return None for any other."""
        is_setup = isinstance(error, RunError) and error.kind == "setup"
        if not (is_setup or isinstance(error, OSError | GitError)):
            return None
        if self._is_disk_full(error):
            cause = f"there is no space left for a fork in {self._home}"
            fixes = ("free some space", Fix("choose a home on another disk with {option}", "home"))
            return RunError("storage", cause, *fixes)
        if isinstance(error, OSError):
            return RunError("setup", f"cannot make a fork ({reason(error)})", "check that path")
        if isinstance(error, GitError):
            return restated(error, kind="setup", prefix="cannot make a fork: ")
        return None

    def _is_disk_full(self, error: BaseException) -> bool:
        if isinstance(error, OSError):
            return error.errno in _FULL
        if isinstance(error, GitError) and any(os.strerror(n) in error.stderr for n in _FULL):
            return True
        # Git and other programs do not always say why they failed.
        return self._root.parent.is_dir() and self._free() < _NEARLY_FULL

    async def reopen(self) -> bool:
        """Take over a checkout that an earlier run made. False if it is gone or half made."""
        try:
            made = msgspec.json.decode(self._beside("json").read_bytes(), type=_Made)
        except (OSError, msgspec.DecodeError):
            return False
        if await in_thread(lambda: repository_at(self._root)) is None:
            return False
        git_dir = self._root / ".git"
        for lock in (*git_dir.glob("*.lock"), *git_dir.glob("refs/**/*.lock")):
            lock.unlink()  # of a git that was killed
        await in_thread(lambda: remove_fork(self._beside("bytecode")))
        self._others = await in_thread(self._find_others)
        self._port = Port(made.port)
        self._open(self._port, set(map(os.fsdecode, made.copied)))
        return True

    def _find_others(self) -> OtherCheckouts:
        users = self._parent.origin.need_git("a fork is to be made")
        also = self._outer_programs.sandboxes.apart_from
        return OtherCheckouts(self._root, self._home, users.common_dir, users.root, also)

    def _open(self, port: Port, copied: set[str]) -> None:
        """Set `repository` and `programs`, for the files that the checkout has now."""
        root, outer, others = self._root, self._outer_programs, self._others
        self.repository = fork_repository(root)
        programs = self.programs = Programs(root, outer.run_id, outer.executor)
        programs.versions, programs.sandboxes = outer.versions, outer.sandboxes
        programs.env.pop("OLDPWD", None)
        if self._pull:  # no search path may lead into it
            programs.env = without_relative_paths(programs.env)
            return
        programs.env |= activated(setup_env(others, root / ".git" / GLOBAL_CONFIG), root, root)
        programs.env |= {"PWD": str(root), "AGISTER_FORK": self._label}
        programs.env["AGISTER_PORT"] = str(port.number)
        programs.agent_overrides = agent_overrides(others, programs.env)
        users_root, bytecode = self._parent.origin.root, self._beside("bytecode")
        programs.own_code = OwnCode(
            others, programs.env, users_root, self._setup.setup, copied, bytecode
        )

    async def require_own_code(self, command: str, env: dict[str, str], limits: Limits) -> None:
        """Raise if a check would test another checkout's code, or certainly cannot start."""
        programs, run_probe = self.programs, self.programs.probe_runner(limits)
        await in_thread(lambda: require_check_in_fork(programs, command, env, run_probe))

    def close(self) -> None:
        """Give the port back."""
        if self._port:
            self._port.close()
