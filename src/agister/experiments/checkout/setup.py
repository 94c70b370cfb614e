"""Run a task's `setup` in a new checkout, and leave that clean."""

import os
import re
from pathlib import Path

from agister.common.errors import RunError, reason
from agister.common.files import write_atomically
from agister.common.log_text import plain
from agister.common.secrets.redactor import Redactor
from agister.common.text import one_line
from agister.common.threads import in_thread
from agister.engine.errors import restated
from agister.engine.isolation.other_checkouts import OtherCheckouts
from agister.engine.isolation.outside_code import outside_code
from agister.engine.limits import Limits
from agister.engine.programs import Programs
from agister.engine.sandbox.enclosure import SETUP_FIX, Enclosure
from agister.experiments.checkout.confinement import Confinement
from agister.experiments.checkout.shared_python import refuse_after, refuse_before
from agister.experiments.model import FrozenTask
from agister.plan.resolved import DEFAULT_TIMEOUT
from agister.runtimes.protocol import exit_in_words
from agister.supervisor.capture import BoundedLog
from agister.supervisor.process import Program
from agister.worktree.checkout.git_config import GitConfig, config_text
from agister.worktree.checkout.private_git import GLOBAL_CONFIG
from agister.worktree.git import git, line, split_paths

_HOOKS = "core.hookspath"


async def set_up(
    confinement: Confinement,
    task: FrozenTask,
    checkout: Path,
    log: Path,
    limits: Limits | None = None,
    owner: str = "",
) -> list[str]:
    """Run the task's `setup`, if it has one. Raises RunError unless that succeeds.

    The task's files are then put back. New ones that git does not ignore are excluded, and their
    names returned, with a folder's ending in a slash. `owner` marks the processes.
    """
    if not task.setup:
        return []
    programs = await in_thread(lambda: confinement.programs(checkout, owner))
    refuse_before(task.setup, programs.env, _others(confinement, programs))
    git_dir = programs.root / ".git"
    commit = line(await in_thread(lambda: git(checkout, "rev-parse", "HEAD")))
    config = (git_dir / "config").read_bytes()
    programs.env["GIT_CONFIG_GLOBAL"] = str(git_dir / GLOBAL_CONFIG)
    try:
        await in_thread(lambda: _let_it_configure_git(programs.root))
        await _run(task, task.setup, programs, log, limits or Limits())
    finally:
        (git_dir / GLOBAL_CONFIG).unlink(missing_ok=True)
        refuse_after(programs.env, programs.root)
    write_atomically(git_dir / "config", config, mode=0o644)
    return await in_thread(lambda: _make_clean(checkout, commit))


def _let_it_configure_git(root: Path) -> None:
    """Copy ~/.gitconfig for it, with no `core.hooksPath`: `pre-commit install` refuses one."""
    git(root, "config", "--local", "--unset", _HOOKS)
    kept = [setting for setting in GitConfig(root).in_scopes("global") if setting[0] != _HOOKS]
    write_atomically(root / ".git" / GLOBAL_CONFIG, config_text(kept))


async def _run(
    task: FrozenTask, command: str, programs: Programs, log: Path, limits: Limits
) -> None:
    output, redact = BoundedLog(), Redactor(programs.env).redact_all
    program = Program(["/bin/sh", "-c", command], programs.root, programs.env)
    enclosure = Enclosure(task.setup_sandbox, writes=True) if task.setup_sandbox else None
    label = f"the set-up of task {task.name}"
    with limits.narrowed(label, task.setup_timeout or DEFAULT_TIMEOUT) as own:
        try:
            ended = await programs.run(program, own, output.feed, None, enclosure)
        except (OSError, ValueError) as error:
            why = reason(error) if isinstance(error, OSError) else str(error)
            raise RunError("setup", f"{label} cannot start ({why})", "correct `setup`") from None
        finally:
            log.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(log, (text := output.text(redact)).encode())
    if ended.code == 0 and not ended.stopped:
        return
    limits.check()
    last = one_line(plain(text).strip().rpartition("\n")[2])
    evidence = f" (last line: {last}; the log is {log})" if last else ""
    if ended.stopped and own.reason:
        if own.reason.kind != "timeout":  # its sandbox ended it
            raise restated(own.reason, kind="setup")
        fix = "raise `setup_timeout` in .agister/goals.yaml"
        raise RunError("setup", own.reason.cause + evidence, fix)
    cause = f"{label}, `{one_line(redact(command), 100)}`, {exit_in_words(ended.code)}{evidence}"
    fixes = [SETUP_FIX] if enclosure else []
    raise RunError("setup", cause, *fixes, "correct `setup`, which has only the task's own files")


def _make_clean(root: Path, commit: str) -> list[str]:
    git(root, "update-ref", "HEAD", commit)
    git(root, "read-tree", "-u", "--reset", "--no-recurse-submodules", commit)
    # Not by the user's own ignore file, which a sandbox may hide and which grading does not use.
    others = (
        "--others",
        "--directory",
        "--no-empty-directory",
        "--exclude-per-directory=.gitignore",
    )
    added = split_paths(git(root, "ls-files", "-z", *others))
    rules = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", name).replace("\n", "?") for name in added)
    with (root / ".git/info/exclude").open("ab") as file:
        file.write(os.fsencode("".join(f"/{rule}\n" for rule in rules)))
    return added


async def require_own_code(
    confinement: Confinement, checkout: Path, command: str, limits: Limits | None = None
) -> None:
    """Refuse a grader's command that would test the source repository instead of the checkout.

    Call it on the untouched base only: it starts that checkout's Python outside any sandbox.
    """
    programs = await in_thread(lambda: confinement.programs(checkout))
    run_probe = programs.probe_runner(limits or Limits())
    ways = outside_code(command, programs.env, _others(confinement, programs), run_probe)
    if way := await in_thread(lambda: next(ways, None)):
        cause = f"`{one_line(command, 100)}` would test code from outside its own checkout: {way}"
        fix = "give the experiment a `setup` that installs the project into a .venv of the checkout"
        raise RunError("settings", cause, fix, "name its files by their paths from the root")


def _others(confinement: Confinement, programs: Programs) -> OtherCheckouts:
    checkouts = map(Path, confinement.apart.checkouts)
    return OtherCheckouts(programs.root, confinement.home, None, None, checkouts)
