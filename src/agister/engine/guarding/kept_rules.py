"""The rules that a run's guards go by. They hold for its resumes too."""

from collections.abc import Sequence

import msgspec

from agister.engine.context import RunContext
from agister.guards.subject import Subject
from agister.guards.tree import worktree_files
from agister.plan.resolved import ResolvedProcess
from agister.record.run_folder import RunFolder
from agister.settings.formats.guards import Guards

_KEPT = "guard-rules.json"


def keep_rules(run: RunContext, planned: Guards, resumed: Sequence[RunFolder]) -> None:
    """Store the rules. A resume takes the stored ones: it cannot tell who edited guards.yaml."""
    rules = planned
    having = [each for each in resumed if _KEPT in each.record.result.artifacts]
    if having and not run.request.accept_changes:
        stored = having[-1].record.result.artifacts[_KEPT]
        rules = msgspec.json.decode(having[-1].read(stored.path, stored.digest), type=Guards)
    if rules != planned:
        run.progress.kept_guard_rules = rules
        cause = "guards.yaml has changed since the run began, and a resume keeps the earlier rules"
        run.recorder.warn(f"{cause}, unless it is allowed a dirty worktree")
    run.recorder.save_artifact(_KEPT, msgspec.json.encode(rules))


def rules_of(run: RunContext, work: ResolvedProcess) -> Guards:
    assert work.guards
    return run.progress.kept_guard_rules or work.guards.rules


def subject_of(run: RunContext, work: ResolvedProcess) -> Subject:
    """Return the files as they are on disk, under the run's rules."""
    assert work.guards
    repository = run.workspace.need_git(f"{work.label} has guards")
    tree, planned = worktree_files(repository.root), work.guards
    return Subject(repository, tree, rules_of(run, work), planned.document, planned.settings)


def key_parts(run: RunContext, work: ResolvedProcess) -> dict[str, object]:
    """Return the rules that the call uses, so that an edit to the others does not rerun it."""
    rules, parts = rules_of(run, work), dict[str, object]()
    if work.guard_names:
        own = {name: getattr(rules, name) for name in work.guard_names}
        parts["the settings of its guards"] = [own, rules.ignore, run.request.guards_since]
    if work.verification and work.verification.quick:
        parts["the settings of its quick check"] = rules.impact
    return parts
