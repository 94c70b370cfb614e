"""Decide the content that a run starts from: what is on disk, or an earlier run's."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import UNSET

from agister.common.errors import AgisterError, RunError, reason
from agister.common.text import listing
from agister.engine.admission.clean_worktree import require_clean
from agister.engine.admission.continuation import Continuation
from agister.engine.admission.forecast_state import checked_state
from agister.engine.admission.implementer_session import implementer_session
from agister.engine.admission.links import links_of
from agister.engine.admission.preflight import InputPrecheck, check_git, makes_forks
from agister.engine.agent.session import AgentSession
from agister.engine.context import PendingRun, RunContext, context_of
from agister.engine.history import History
from agister.engine.images.given import GivenImage
from agister.engine.images.pinning import carry_over_images, image_files, pin_images
from agister.engine.inputs import InputSources
from agister.engine.replay.request import cannot_reuse
from agister.engine.replay.resume import ResumeHistory
from agister.engine.replay.reuse import ReuseHistory
from agister.engine.sharing.history import SharedHistory
from agister.engine.workspace.excluded_files import (
    ExcludedFiles,
    inner_prefixes,
    prefixes,
    relative,
    settings_test,
)
from agister.engine.workspace.ignored_watch import IgnoredWatch
from agister.plan.model import Plan
from agister.plan.steps.output_readers import OutputReaders
from agister.record import events
from agister.record.model import Link, Record
from agister.record.run_folder import RunFolder
from agister.worktree.replace_files import Swap


class StartingState:
    """Open it with the hold taken, so that neither the worktree nor an earlier run can change."""

    def __init__(self, run: PendingRun, plan: Plan, params: dict[str, Any]) -> None:
        self.session: AgentSession | None = None  # the one that `--continue` or a fix goes on in
        self.resume: ResumeHistory | None = None
        self._reuse: ReuseHistory | None = None
        self._continuation: Continuation | None = None
        self._run = run
        self._plan = plan
        self._params = params
        self._links = links_of(run)
        self._inputs: set[str] = set()
        self._texts: dict[Path, str] = {}  # of the input files
        self._ignored = IgnoredWatch(run.recorder, run.workspace, run.store.home, run.outputs)
        self._readers = OutputReaders(plan)

    def open(self) -> RunContext:
        """Check the worktree and the inputs, and record the run as admitted."""
        run, plan, workspace = self._run, self._plan, self._run.workspace
        earlier = self._find_earlier()
        shared = SharedHistory(run, self._ignored, self._readers) if run.request.shares else None
        # A resume has a reuse too only if the resumed run was never admitted, and so has no steps.
        history = self._reuse or self.resume or shared or History()
        sources = InputSources(run.request, workspace, run.recorder, history, {})
        self._undo_unfinished_move()
        check_git(workspace, plan, run.request)
        # After an earlier run, the worktree may be ahead of what the first steps are to read.
        is_resumed = bool(self.resume and earlier)
        home = None if run.overrides.is_test else run.store.home
        precheck = InputPrecheck(sources, strict=not (self._reuse or is_resumed), home=home)
        precheck.workflow(plan, self._params)
        self._texts = precheck.texts
        images = [] if is_resumed else image_files(sources, self._texts)
        if self.resume and is_resumed:
            images = [Path(image.path) for image in earlier[-1].images if image.path]
        precheck.handed.update(images)
        self._inputs = relative([*precheck.files, *images], workspace.root)
        workspace.is_settings = settings_test(run.recorder.record, run.store.home, workspace.root)
        own_files = [*([] if is_resumed else [*precheck.files, *images]), *run.outputs]
        writes = (plan.writes or run.request.rewind) and not run.request.worktree
        is_excluded = self._exclusion_test(own_files, earlier)
        workspace.open(run.recorder.scratch, is_excluded, writes=writes)
        if shared:
            shared.open()
        is_forecast = run.request.dry_run or run.request.forecast_state is not None
        state = checked_state(run, precheck.texts) if is_forecast else UNSET
        self._note_excluded(precheck)
        context = context_of(run, sources, precheck.files, self._ignored, self._readers)
        self._begin(context)
        context.images.extend(self._images(sources))
        if run.request.fix and not (is_resumed and any(c.turns for r in earlier for c in r.calls)):
            self.session = implementer_session(run, plan, run.request.fix)
        hold = "exclusive" if writes else "shared"
        place = workspace.describe(None if run.request.worktree else hold)
        run.recorder.emit(
            events.RunAdmitted(place, self._links, state if run.request.dry_run else UNSET)
        )
        self._save_beginning(context)
        return context

    def _images(self, sources: InputSources) -> list[GivenImage]:
        resumed = self.resume.runs if self.resume else []
        if admitted := [stored for stored in resumed if stored.record.in_place]:
            return carry_over_images(sources, admitted[-1])
        return pin_images(sources, self._texts, self._reuse.source if self._reuse else None)

    def _undo_unfinished_move(self) -> None:
        run, repository = self._run, self._run.workspace.repository
        if repository is None or run.request.dry_run or run.request.worktree:
            return
        cause = "an earlier run died while it replaced files"
        try:
            undone = Swap.undo_unfinished(repository)
        except OSError as error:
            failed = f"{cause}, and they cannot be put back ({reason(error)})"
            raise RunError("worktree", failed, "mend that and run again") from None
        if undone.paths:
            run.recorder.warn(f"{cause}; {listing(undone.paths)} is now as it was before that")
        for path, older in undone.edited.items():
            stays = f"{path} was edited since and stays, and what it held is in {older}"
            run.recorder.warn(f"{cause}; {stays}")

    def _find_earlier(self) -> list[Record]:
        """Open the runs that the request resumes, reuses or continues, and return their records."""
        run, request = self._run, self._run.request
        records = []
        if request.resume:
            self.resume = ResumeHistory(run, request.resume)
            self._links["resumed_from"] = Link(request.resume)
            run.forks.take_over([stored.record for stored in self.resume.runs])
            records = [stored.record for stored in self.resume.runs if stored.record.in_place]
        if request.reuse and not records:
            try:
                source = RunFolder.find(run.store, request.reuse, run.recorder.run_id)
                self._reuse = ReuseHistory(run, source, self._ignored, self._readers)
            except AgisterError as error:
                raise cannot_reuse(error) from None
            self._links["reused_from"] = Link(self._reuse.source.record.run_id)
            return [self._reuse.source.record]
        if request.continue_run is not None and not any(c.turns for r in records for c in r.calls):
            link = self._links.get("continued_from")
            name = link.run if link else request.continue_run
            self._continuation = Continuation(run, self._plan, name)
            self._links["continued_from"] = Link(self._continuation.latest.run_id)
            return [self._continuation.latest]
        return records

    def _exclusion_test(self, files: list[Path], earlier: list[Record]) -> Callable[[str], bool]:
        """Return a test for the files that do not count as content, unless a step made them."""
        workspace = self._run.workspace
        own = relative(files, workspace.root)
        made: set[str] = set()
        for record in earlier:
            own.update(record.in_place.set_aside if record.in_place else ())
            made.update(record.result.files_changed if self._continuation else ())
            writers = (call for call in record.calls if call.writes)
            made.update(path for call in writers for path in call.result.files_changed)
        # An exported run may have been put into the worktree.
        exported = inner_prefixes(self._reuse.source.folder, workspace.root) if self._reuse else ()

        def is_excluded(path: str) -> bool:
            is_own = path in own or path.startswith(exported) or workspace.is_settings(path)
            return is_own and path not in made

        return is_excluded

    def _note_excluded(self, precheck: InputPrecheck) -> None:
        workspace, root = self._run.workspace, self._run.workspace.root
        if workspace.repository is None:
            return
        home, written = prefixes([self._run.store.home], root), relative(self._run.outputs, root)
        aside = {name for name in workspace.content.set_aside() if not name.startswith(home)}
        names = {n for n in aside - written if n in self._inputs or workspace.is_settings(n)}
        referred = names & (self._inputs - relative(precheck.handed, root))
        workspace.excluded = ExcludedFiles(root, sorted(names), sorted(referred))

    def _begin(self, run: RunContext) -> None:
        """Set the initial content from the earlier run, or else require a clean worktree."""
        if self._continuation:
            self._continuation.check_content()
            self.session = self._continuation.session()
        elif self._reuse:
            goes_back = self._reuse.begin(run.tracker)
            precheck = InputPrecheck(run.inputs, strict=True)
            precheck.workflow(self._plan, self._params)
            self._texts = precheck.texts
            if not (goes_back or run.request.allow_dirty or run.request.dry_run):
                self._reuse.refuse_to_stack()
            if not (goes_back and self._reuse.began_as_allowed):
                require_clean(self._run, self._plan, self._inputs, logically=goes_back)
        elif not (self.resume and self.resume.begin(run.ignored)):
            require_clean(self._run, self._plan, self._inputs, logically=False)

    def _save_beginning(self, run: RunContext) -> None:
        """Save patches from HEAD to the initial content, so that a resume can rebuild it."""
        workspace = run.workspace
        if self.resume:
            self.resume.carry_over(run.tracker)
        is_needed = self._plan.writes or makes_forks(self._plan, run.request)
        if workspace.initial is None or not is_needed or run.request.dry_run:
            return
        if not any(edge.after == workspace.initial for edge in run.recorder.record.transitions):
            committed = workspace.content.of_commit(workspace.head)
            run.tracker.note_foreign(committed, None, workspace.initial)
        if self._continuation:
            run.tracker.note_foreign(workspace.initial, None)
