"""Refuse tasks at which a variant's `verify:repo` fails even with the real fix.

That check is today's, and a task is an old commit in a sandbox. Where it cannot pass, every
attempt pays for all its repair turns, and the steps that tell the variants apart never run.
"""

import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError
from agister.common.files import hex_of
from agister.common.log_text import failure_in, line_around, plain
from agister.common.secrets.redactor import Redactor
from agister.common.text import count, listing, one_line
from agister.common.threads import in_thread
from agister.engine.limits import Limits
from agister.engine.project import project_for
from agister.engine.sandbox.enclosure import Enclosure
from agister.experiments.bundle import Bundle
from agister.experiments.checkout.commits import freeze_commit
from agister.experiments.grading.changes import folders_above
from agister.experiments.grading.copy import GradingCopy, Site, grading_copy
from agister.experiments.grading.placing import place_all
from agister.experiments.model import Slot, digest_of
from agister.experiments.prepare.request import frozen_request
from agister.experiments.running.folders import owner_of
from agister.experiments.running.setting import Setting
from agister.plan.model import Plan
from agister.plan.sandbox.rules import combined
from agister.runtimes.protocol import exit_in_words
from agister.settings.files import Ref
from agister.settings.formats.sandbox import SandboxSettings
from agister.settings.frozen import WORKTREE
from agister.settings.layers import FOLDER
from agister.supervisor.capture import BoundedLog
from agister.supervisor.process import Program
from agister.worktree.git import git, repository_at, split_paths

_MARKS = "checked"  # in a bundle
_SHOWN = 5


class _Check(NamedTuple):
    command: str
    env: dict[str, str]
    timeout: float | None
    sandbox: SandboxSettings | None


async def require_passable_checks(
    setting: Setting, pending: list[Slot], plans: dict[str, Plan], work: Path
) -> None:
    """Try each check once for each task that has a `solution`. `work` holds some checkout."""
    solutions = setting.plan.origin.solutions
    slots = [slot for slot in pending if slot.task.name in solutions]
    checks = {
        name: await _check_of(setting, slot, plans[name], work)
        for name, slot in {slot.variant.name: slot for slot in slots}.items()
    }
    untried: dict[Path, tuple[Slot, _Check]] = {}  # by the file that marks it as passed
    for slot in slots:
        if check := checks[slot.variant.name]:
            scripts = {k: v for k, v in slot.variant.settings.items() if k.startswith(WORKTREE)}
            path = os.fsencode(os.environ.get("PATH", ""))
            facts = [slot.task, solutions[slot.task.name], repr(check), scripts, path]
            if not (mark := setting.bundle.folder / _MARKS / hex_of(digest_of(facts))).exists():
                untried.setdefault(mark, (slot, check))
    failures: dict[str, str] = {}
    for mark, (slot, check) in untried.items():
        setting.progress.say(f"trying verify:repo on the solution of {slot.task.name}")
        if failure := await _failure(setting, slot, check, work):
            failures[slot.task.name] = f"variant {slot.variant.name}: {failure}"
        else:
            mark.parent.mkdir(exist_ok=True)
            mark.touch()
    if failures:
        raise _refusal(failures)


async def _check_of(setting: Setting, slot: Slot, plan: Plan, work: Path) -> _Check | None:
    """Only `verify:repo` is tried. Another check may be for a state halfway through the work."""
    settings = project_for(await setting.request(slot, work), setting.home).settings
    if (document := settings.get(Ref("verify", "repo"))) is None:
        return None
    for call in plan.calls():
        if (own := call.work.verification) and own.command == document.value.command:
            env = call.work.process.env | own.env
            if not any("${" in value for value in env.values()):  # such values come from a run
                return _Check(own.command, env, own.timeout, combined(own.sandbox))
    return None


async def _failure(setting: Setting, slot: Slot, check: _Check, work: Path) -> str | None:
    site = Site(setting.bundle, setting.plan, setting.confined, work, owner_of(work))
    async with grading_copy(site, slot.task, setting.bundle.folder / _MARKS) as copy:
        await in_thread(lambda: _lay_solution(setting, slot, copy))
        env, output = copy.programs.env_for("verify", check.env), BoundedLog()
        program = Program(["/bin/sh", "-c", check.command], copy.root, env)
        enclosure = (
            Enclosure(check.sandbox, writes=True, declared=check.env) if check.sandbox else None
        )
        with Limits().narrowed("it", check.timeout) as limits:
            ended = await copy.programs.run(program, limits, output.feed, None, enclosure)
        listed = ("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        changed = split_paths(await in_thread(lambda: git(copy.root, *listed)))
    redact = Redactor(env).redact_all
    quoted = f"`{one_line(redact(check.command), 100)}`"
    if ended.stopped and limits.reason:
        return f"{quoted} was stopped: {limits.reason.cause}"
    if ended.code != 0:
        log = plain(output.text(redact)).strip()
        found = failure_in(log)
        evidence = one_line(log[slice(*line_around(log, found[1] if found else len(log)))], 300)
        return f"{quoted} {exit_in_words(ended.code)}{f' ({evidence})' if evidence else ''}"
    if changed:  # an agent can mend that, by .gitignore
        what = f"{quoted} changes {listing(changed, 3)}, which git does not ignore there"
        setting.progress.warn(f"task {slot.task.name}: {what}, so each attempt pays for a repair")
    return None


def _lay_solution(setting: Setting, slot: Slot, copy: GradingCopy) -> None:
    """Leave the copy as an agent would that made the real fix, with its tests, and staged it."""
    origin, name = setting.plan.origin, slot.task.name
    if (repository := repository_at(Path(origin.repository))) is None:
        raise AgisterError(f"{origin.repository} is no longer a repository", "put it back")
    base = setting.bundle.tree(slot.task.tree)
    with tempfile.TemporaryDirectory(dir=copy.scratch) as temp:
        other = Bundle(Path(temp))
        fixed = other.tree(freeze_commit(other, repository, origin.solutions[name]))
        for path in base.keys() - fixed.keys() if name in origin.bases else ():
            if not _is_settings(path):
                (copy.root / path).unlink(missing_ok=True)
        changed = {p: f for p, f in fixed.items() if base.get(p) != f and not _is_settings(p)}
        place_all(other, copy.root, changed)
    frozen_request(setting.bundle, slot, copy.root)  # places the variant's scripts
    git(copy.root, "add", "--all")


def _is_settings(path: str) -> bool:
    return FOLDER in folders_above(path)


def _refusal(failures: dict[str, str]) -> AgisterError:
    cause = (
        f"verify:repo fails even with the solution of {count(len(failures), 'task')}, so every "
        "attempt there would pay for repair turns and then stop"
    )
    lines = [f"{task}, {failure}" for task, failure in failures.items()][:_SHOWN]
    if others := [*failures][_SHOWN:]:
        lines.append(f"likewise {', '.join(others)}")
    return AgisterError(
        cause + "".join(f"\n  {line}" for line in lines) + "\nNo attempt was started",
        "give the variants a `settings` folder whose verifies/repo.yaml passes there",
        "give it what it lacks by the experiment's `setup` or `sandbox`",
        "delete those tasks (or just their `solution`, to pay anyway); then prepare again",
        category="conflict",
    )
