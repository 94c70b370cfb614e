"""The content that a run starts from: what is there, or where an earlier run leads."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from agister.common.advice import stash_command
from agister.common.errors import AgisterError, RunError, reason
from agister.common.text import listing
from agister.engine.admission.links import links_of
from agister.engine.admission.preflight import InputPrecheck, check_git
from agister.engine.agent.session import Session
from agister.engine.context import RunContext
from agister.engine.replay.continuation import Continuation
from agister.engine.replay.hidden_changes import go_back_before
from agister.engine.replay.resume import Resume, already_resumed, successor_of
from agister.engine.replay.reuse import Reuse
from agister.engine.workspace.excluded_files import ExcludedFiles, prefixes, relative, settings_test
from agister.plan.model import Plan
from agister.record import events
from agister.record.model import ContentIds, InPlace, Link, Record
from agister.record.run_folder import RunFolder
from agister.worktree.replace_files import Swap


class StartingState:
    def __init__(self, run: RunContext, plan: Plan, params: dict[str, Any]) -> None:
        self.session: Session | None = None
        self._run = run
        self._plan = plan
        self._params = params
        self._continuation: Continuation | None = None
        self._inputs: set[str] = set()
        request = run.request
        if request.resume and (successor := successor_of(run.history, request.resume, run.id)):
            raise already_resumed(request.resume, successor)
        was = run.history.read(request.resume) if request.resume else None
        self._links = was.links.copy() if was and was.in_place else links_of(run)
        self._links.pop("reused_from", None)

    def open(self, outputs: Collection[Path]) -> None:
        """With the hold taken, so that neither the worktree nor an earlier run can change."""
        run, plan, workspace = self._run, self._plan, self._run.workspace
        earlier = self._find_earlier()
        self._undo_unfinished_move()
        check_git(run, plan)
        # After an earlier run, the worktree may be ahead of what the first steps are to read.
        trial = InputPrecheck(run, strict=not (run.reuse or (run.resume and earlier)))
        trial.workflow(plan, self._params)
        inputs = [] if run.resume and earlier else trial.files
        self._inputs = relative(trial.files, workspace.root)
        run.reach.inputs, run.ignored.outputs = trial.files, outputs
        workspace.is_settings = settings_test(run.journal.record, run.history.home, workspace.root)
        writes = plan.writes or run.request.rewind
        workspace.open(run.scratch, self._aside([*inputs, *outputs], earlier), writes=writes)
        self._note_apart(trial, outputs)
        self._begin()
        run.emit(events.RunAdmitted(self._in_place(), self._links))
        self._keep_beginning()

    def _undo_unfinished_move(self) -> None:
        run, repository = self._run, self._run.workspace.repository
        if repository is None or run.request.dry_run:
            return
        said = "an earlier run died while it replaced files"
        try:
            undone = Swap.undo_unfinished(repository)
        except OSError as error:
            failed = f"{said}, and they cannot be put back ({reason(error)})"
            raise RunError("worktree", f"{failed}; mend that and run again") from None
        if undone.paths:
            run.warn(f"{said}; {listing(undone.paths)} is now as it was before that")
        for path, older in undone.edited.items():
            run.warn(f"{said}; {path} was edited since and stays, and what it held is in {older}")

    def _find_earlier(self) -> list[Record]:
        run, request = self._run, self._run.request
        records = []
        if request.resume:
            run.resume = Resume(run, request.resume)
            self._links["resumed_from"] = Link(request.resume)
            records = [stored.record for stored in run.resume.runs if stored.record.in_place]
        if request.reuse and not records:
            try:
                run.reuse = Reuse(run, RunFolder.find(run.history, request.reuse, run.id))
            except AgisterError as error:
                raise RunError("reuse", f"--reuse: {error}") from None
            self._links["reused_from"] = Link(run.reuse.source.record.run_id)
            return [run.reuse.source.record]
        if request.continue_run is not None and not any(c.turns for r in records for c in r.calls):
            link = self._links.get("continued_from")
            self._continuation = Continuation(
                run, self._plan, link.run if link else request.continue_run
            )
            self._links["continued_from"] = Link(self._continuation.latest.run_id)
            return [self._continuation.latest]
        return records

    def _aside(self, files: list[Path], earlier: list[Record]) -> Callable[[str], bool]:
        workspace = self._run.workspace
        own = relative(files, workspace.root)
        made: set[str] = set()
        for record in earlier:
            own.update(record.in_place.set_aside if record.in_place else ())
            made.update(record.result.files_changed if self._continuation else ())
            made.update(
                path for call in record.calls if call.writes for path in call.result.files_changed
            )
        reuse = self._run.reuse  # an exported run may have been put into the worktree
        exported = tuple(
            filter(None, prefixes([reuse.source.folder] if reuse else [], workspace.root))
        )

        def is_aside(path: str) -> bool:
            apart = path in own or path.startswith(exported) or workspace.is_settings(path)
            return apart and path not in made

        return is_aside

    def _note_apart(self, trial: InputPrecheck, outputs: Collection[Path]) -> None:
        workspace, root = self._run.workspace, self._run.workspace.root
        if workspace.repository is None:
            return
        home, written = prefixes([self._run.history.home], root), relative(outputs, root)
        aside = {name for name in workspace.content.set_aside() if not name.startswith(home)}
        names = {n for n in aside - written if n in self._inputs or workspace.is_settings(n)}
        referred = names & (self._inputs - relative(trial.handed, root))
        workspace.apart = ExcludedFiles(root, sorted(names), sorted(referred))

    def _begin(self) -> None:
        run = self._run
        if self._continuation:
            self._continuation.check_content()
            self.session = self._continuation.session()
        elif run.reuse:
            goes_back = go_back_before(run, run.reuse.source, content_went_back=run.reuse.begin())
            InputPrecheck(run, strict=True).workflow(self._plan, self._params)
            if not (goes_back and run.reuse.began_as_allowed):
                self._check_clean(logically=goes_back)
        elif not (run.resume and run.resume.begin()):
            self._check_clean(logically=False)

    def _check_clean(self, *, logically: bool) -> None:
        workspace = self._run.workspace
        needing = next(
            (call.work.name for call in self._plan.calls() if call.work.needs_clean), None
        )
        if needing is None or self._run.request.allow_dirty:
            return
        if logically:
            paths = workspace.changed(workspace.content.of_commit(workspace.head), workspace.first)
        else:
            paths = workspace.content.dirt()
        if dirt := [p for p in paths if not (workspace.is_settings(p) or p in self._inputs)]:
            said = f"process {needing} needs a clean worktree, and this one is not clean"
            fix = "pass --allow-dirty, as the earlier run began so"
            fix = fix if logically else self._fix(dirt, {*paths} - {*dirt})
            raise RunError("worktree", f"{said} ({listing(dirt, 5)}); {fix}")

    def _fix(self, dirt: list[str], needed: set[str]) -> str:
        workspace = self._run.workspace
        stash = stash_command(workspace.root, needed.union(workspace.content.set_aside()))
        untracked = not workspace.content.untracked().isdisjoint(dirt)
        ignore = ", list untracked files in .gitignore" if untracked else ""
        fix = f"commit or stash that (`{stash}`){ignore}, or pass --allow-dirty"
        if self._run.reuse:
            return f"it holds nothing that the earlier run began with or left, so {fix}"
        return fix

    def _in_place(self) -> InPlace:
        run, workspace = self._run, self._run.workspace
        if workspace.repository is None:
            return InPlace(path=str(workspace.root))
        return InPlace(
            path=str(workspace.root),
            repository=str(workspace.repository.common_dir),
            worktree_id=run.worktree_id,
            hold="exclusive" if self._plan.writes or run.request.rewind else "shared",
            head=workspace.head,
            head_after=workspace.head,
            content=ContentIds(workspace.first, workspace.actual),
            set_aside=workspace.content.set_aside(),
        )

    def _keep_beginning(self) -> None:
        """A resume must be able to rebuild each content from HEAD, whatever a dead writer left."""
        run, workspace = self._run, self._run.workspace
        if run.resume:
            run.resume.carry_over()
        if workspace.first is None or not self._plan.writes or run.request.dry_run:
            return
        if not any(edge.after == workspace.first for edge in run.journal.record.transitions):
            run.timeline.note_foreign(
                workspace.content.of_commit(workspace.head), None, workspace.first
            )
        if self._continuation:
            run.timeline.note_foreign(workspace.first, None)
