"""Refuse a run whose check cannot start, before any agent is paid."""

from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import RunError
from agister.common.text import one_line
from agister.common.vocabulary import ErrorClass
from agister.engine.check_start.model import LOCATES_PROGRAMS, Obstacle, ProbeRunner
from agister.engine.check_start.probe import probe_outside_a_run
from agister.engine.context import RunContext
from agister.engine.errors import restated
from agister.engine.history import History
from agister.engine.limits import Limits
from agister.engine.programs import Programs, inherited_env
from agister.engine.workspace.workspace import Workspace
from agister.plan import model
from agister.record.request import Request


class _Check(NamedTuple):
    node: str
    command: str
    env: Mapping[str, str]
    is_required: bool  # whether the run cannot complete unless it passes
    follows_a_writer: bool
    is_verification: bool = False
    is_sandboxed: bool = False


def cannot_start(
    command: str, obstacle: Obstacle, kind: ErrorClass = "baseline", step: str | None = None
) -> RunError:
    cause = f"the check `{one_line(command, 100)}` cannot start: {obstacle.reason}"
    return RunError(kind, cause, obstacle.fix, "change the check's command", step=step)


def must_refuse(
    request: Request, history: History, workspace: Workspace, obstacle: Obstacle
) -> bool:
    """Tell whether an obstacle refuses the run.

    It does not if unfinished work may have broken the check's files, as the agent can mend them.
    """
    goes_on = request.allow_dirty or history.has_unfinished_work or request.continue_run is not None
    if not obstacle.certain or (obstacle.files and goes_on):
        return False
    return not obstacle.is_caused_by(workspace.changed(workspace.initial, workspace.logical))


def require_check_in_fork(
    programs: Programs,
    command: str,
    declared: Mapping[str, str],
    run_probe: ProbeRunner,
    changed: Collection[str] = (),
) -> Obstacle | None:
    """Raise if a check would test another checkout's code, or if the fork lacks what it needs.

    Returns any other obstacle, which the user's own checkout has too or the fork's work made.
    """
    from agister.engine.check_start.obstacles import obstacle_before  # slow to import

    own_code = programs.own_code
    assert own_code
    own_code.require(command, declared, run_probe)
    obstacle = obstacle_before(command, programs.root, {**programs.env, **declared}, run_probe)
    if obstacle is None or obstacle.is_caused_by(changed):
        return obstacle
    is_certain = obstacle.certain and not obstacle.files
    users = (own_code.users_root, {**inherited_env(), **declared})
    if is_certain or obstacle_before(command, *users, run_probe) is None:
        raise own_code.cannot_start(command, obstacle)
    return obstacle


def examine_checks(run: RunContext, plan: model.Plan, limits: Limits) -> None:
    """Refuse the run, or warn, for each check that no step before it could set up."""
    if run.request.worktree and run.workspace.parent is None:
        return  # its fork is examined, once that is set up
    seen: dict[object, Obstacle | None] = {}
    root, env, run_probe = run.workspace.root, run.programs.env, run.programs.probe_runner(limits)
    own_code = run.programs.own_code
    for check in _Survey(lambda: _forks_get_nothing(run)).checks(plan.steps, certain=True):
        key = (check.command, check.is_sandboxed, *check.env.items())
        is_new = key not in seen
        if is_new:
            seen[key] = obstacle_ahead(check.command, root, env, check.env, run_probe)
            if check.is_sandboxed and seen[key] is None:
                from agister.engine.check_start.sandboxed import hidden_program  # few runs need it

                seen[key] = hidden_program(check.command, root, {**env, **check.env}, run_probe)
            if own_code and check.is_verification and not check.follows_a_writer:
                literal = {name: value for name, value in check.env.items() if "${" not in value}
                own_code.require(check.command, literal, run_probe)
        if (obstacle := seen[key]) is None or (check.follows_a_writer and obstacle.in_worktree):
            continue
        if check.is_required and must_refuse(run.request, run.history, run.workspace, obstacle):
            if own_code:
                raise restated(own_code.cannot_start(check.command, obstacle), step=check.node)
            raise cannot_start(check.command, obstacle, step=check.node)
        if is_new:
            run.recorder.warn(f"as things stand, {cannot_start(check.command, obstacle)}")


def _forks_get_nothing(run: RunContext) -> bool:
    """Tell whether a fork has only its content, and so no program that the worktree lacks."""
    from agister.engine.forks.checkout_setup import fork_setup

    setup = fork_setup(run.forks.settings)
    return not (setup.setup or setup.copy or (run.workspace.root / ".worktreeinclude").exists())


def obstacle_ahead(
    command: str,
    root: Path,
    inherited: Mapping[str, str],
    templates: Mapping[str, str],
    run_probe: ProbeRunner = probe_outside_a_run,
) -> Obstacle | None:
    """Judge a check whose `env` has not been filled in, unless that may move its programs."""
    from agister.engine.check_start.obstacles import obstacle_before  # slow to import

    for name, value in templates.items():
        if "${" in value and LOCATES_PROGRAMS.search(name):
            return None
    return obstacle_before(command, root, {**inherited, **templates}, run_probe)


class _Survey:
    """Lists the verifications, and the command steps that come after an agent."""

    def __init__(self, forks_get_nothing: Callable[[], bool]) -> None:
        self._forks_get_nothing = forks_get_nothing
        self._has_paid = False
        self._has_writer = False
        self._is_over = False  # a command, or a person at an approval, may install anything
        self._entered: set[str] = set()

    def checks(self, steps: list[model.Step], *, certain: bool) -> Iterator[_Check]:
        for step in steps:
            if self._is_over:
                return
            runs = certain and step.condition is None and step.on_failure == "stop"
            if isinstance(step, model.CallStep):
                if verification := step.work.verification:
                    env = step.work.process.env | verification.env
                    command, wrote = verification.command, self._has_writer
                    check = _Check(step.node, command, env, runs, wrote, is_verification=True)
                    yield check._replace(is_sandboxed=bool(verification.sandbox))
                self._has_paid = True
                self._has_writer |= step.writes
            elif isinstance(step, model.CommandStep):
                if self._has_paid:
                    required = runs and step.check
                    check = _Check(step.node, step.run, step.env, required, self._has_writer)
                    yield check._replace(is_sandboxed=bool(step.sandbox))
                self._is_over = True
            elif isinstance(step, model.ApprovalStep):
                self._is_over = True
            elif step.forks:
                yield from self._in_forks(step, certain=runs)
            elif self._is_new(step):
                yield from self.checks(step.inner, certain=runs and _runs_all(step))

    def _in_forks(self, step: model.Step, *, certain: bool) -> Iterator[_Check]:
        """List what cannot wait. Each fork examines its own checks, once it is set up."""
        is_urgent = self._has_paid and self._forks_get_nothing()
        checks = []
        if isinstance(step, model.BestOfStep):
            if own := step.verification:
                checks.append(_Check(step.node, own.command, own.env, certain, True))
            certain = False  # it goes on past a try that fails
        checks += self.checks(step.inner, certain=certain and _runs_all(step))
        if is_urgent:
            yield from (check._replace(follows_a_writer=True) for check in checks)

    def _is_new(self, step: model.Step) -> bool:
        if not isinstance(step, model.ChildStep):
            return True
        is_new = step.plan.name not in self._entered
        self._entered.add(step.plan.name)
        return is_new


def _runs_all(step: model.Step) -> bool:
    """Tell whether every step inside is sure to run, and fails this one if it fails."""
    if isinstance(step, model.ParallelStep):
        return step.require == "all"
    return step.starts_all
