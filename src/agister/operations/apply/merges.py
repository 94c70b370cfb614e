"""Work out the content that applying a fork gives, in the scratch store alone."""

from contextlib import suppress
from typing import NamedTuple

from agister.common.errors import Fix
from agister.common.text import listing
from agister.engine.replay.rebuild import Trees
from agister.engine.workspace.workspace import Workspace
from agister.operations.apply.choice import ApplyRefused, selection_of, tries_of
from agister.operations.apply.taken_tries import TakenTries
from agister.plan.model import ADOPT
from agister.record.model import RUN_FORK, Fork, Selection, fork_named
from agister.record.run_folder import DamagedFile, RunFolder
from agister.reports.tries import adopted_try, tries_around
from agister.worktree.git import GitError, split_paths
from agister.worktree.merge import Conflict, Purpose, merge


class Change(NamedTuple):
    """A fork's changes, to be made or else taken back."""

    fork: Fork
    is_undone: bool = False


def _is_within(step: str, fork: Fork) -> bool:
    return fork.name == RUN_FORK or f"{step}/".startswith(f"{fork.name}/")


class Merges:
    """Plans to apply one fork. `changes` lists what goes into the planned content, in order."""

    def __init__(self, run: RunFolder, workspace: Workspace, now: str) -> None:
        self.changes: list[Change] = []
        self.undone: str | None = None  # the try that leaves the worktree
        self._run, self._workspace, self._now = run, workspace, now
        self._objects, self._trees = workspace.objects, Trees(workspace, [run])
        whole = fork_named(run.record, RUN_FORK)
        self._whole = whole if whole and whole.result else None
        self._results: dict[str, str] = {}
        self._taken = TakenTries(workspace.content.repository, run.record.run_id)

    def plan(self, fork: Fork) -> str:
        """Return the worktree's content with the fork applied. Raises Conflict."""
        if selection := selection_of(self._run.record, fork):
            self._refuse_rivals_around(fork)
            return self._swap(selection, fork)
        self._result(fork)  # which rebuilds its base
        self._refuse_second_tries(fork, fork.base)
        return self._make(Change(fork), self._now)

    def note_taken(self) -> None:
        """Note the tries that the plan has brought to the worktree."""
        record = self._run.record
        taken: dict[str, str] = {}
        for fork in (change.fork for change in self.changes if not change.is_undone):
            inner = (each for each in record.selections if _is_within(each.step, fork))
            taken |= {each.step: each.winner for each in inner if each.winner}
            selection = selection_of(record, fork)
            taken[selection.step if selection else f"{fork.name}/{ADOPT}"] = fork.name
        self._taken.add(taken)

    def _swap(self, selection: Selection, fork: Fork) -> str:
        nearest, present = self._nearest(selection)
        present = present or self._expected(selection)
        content, whole, winner = self._now, self._whole, self._winner(selection)
        if present and present is winner:
            content = self._with_own_winners(present, content)
        if present and present.result != fork.result:
            content = self._make(Change(present, is_undone=True), content)
            self.undone = present.name if content != self._now else None
        if whole is None or nearest != whole.base:
            return self._make(Change(fork), content)
        # The rest of the run comes too. Swapping first spares a conflict with the winner alone.
        self.changes.append(Change(whole))
        result = self._result(whole)
        if winner is not fork:
            try:
                result = self._make(Change(winner, is_undone=True), result) if winner else result
                result = self._make(Change(fork), result)
            except Conflict as conflict:
                cause = (
                    f"later steps of the run changed the same parts of {listing(conflict.paths)}"
                )
                raise Conflict(
                    conflict.paths, f"{fork.name} cannot be swapped in: {cause}"
                ) from None
        return self._merge(
            whole.base, content, result, f"the run with {fork.name}", self._purpose(whole)
        )

    def _with_own_winners(self, outer: Fork, content: str) -> str:
        """Swap back the tries inside a try, since its patch knows only their winners."""
        for selection in self._selections_in(outer):
            winner, present = self._winner(selection), self._present(selection)
            if winner and present is winner:
                content = self._with_own_winners(winner, content)
            elif present:
                content = self._make(Change(present, is_undone=True), content)
                content = self._make(Change(winner), content) if winner else content
        return content

    def _selections_in(self, fork: Fork) -> list[Selection]:
        """Return the choices made in a fork, but not inside its tries, the latest first."""
        record = self._run.record
        return [
            each
            for each in reversed(record.selections)
            if _is_within(each.step, fork)
            and all(len(name) <= len(fork.name) for name in tries_around(record, each.step))
        ]

    def _purpose(self, fork: Fork) -> Purpose:
        """Tell whether the fork's changes are known to have reached this worktree before."""
        record, adoption = self._run.record, f"{fork.name}/{ADOPT}"
        if selection := selection_of(record, fork):
            return "again" if self._expected(selection) is fork else "maybe"
        noted = self._taken.by_step
        has_run = not record.request.worktree or f"{RUN_FORK}/{ADOPT}" in noted
        is_adopted = any((c.step, c.status) == (adoption, "completed") for c in record.calls)
        return "again" if adoption in noted or (has_run and is_adopted) else "maybe"

    def _make(self, change: Change, content: str) -> str:
        self.changes.append(change)
        fork, result = change.fork, self._result(change.fork)
        if change.is_undone:
            return self._merge(result, content, fork.base, f"undoing {fork.name}", "undo")
        what = "the run" if fork.name == RUN_FORK else fork.name
        return self._merge(fork.base, content, result, what, self._purpose(fork))

    def _merge(self, base: str, ours: str, theirs: str, what: str, purpose: Purpose) -> str:
        try:
            return merge(self._objects, base, ours, theirs, purpose)
        except Conflict as conflict:
            files = listing(conflict.paths, 20)
            cause = f"{what} conflicts with what has changed since in {files}"
            raise Conflict(conflict.paths, cause) from None

    def _refuse_rivals_around(self, fork: Fork) -> None:
        """Refuse to swap inside a winner that has given way to another try."""
        around = tries_around(self._run.record, fork.name)
        for selection in reversed(self._run.record.selections):
            if selection.winner in around:
                winner, present = self._winner(selection), self._present(selection)
                if present and present is not winner:
                    cause = f"{fork.name} is a part of {selection.winner}, "
                    cause += f"and the worktree has {present.name} in its place"
                    raise ApplyRefused(
                        cause, Fix(f"first pass {{option}} {selection.winner}", "step")
                    )

    def _refuse_second_tries(self, fork: Fork, began: str) -> None:
        for selection in self._selections_in(fork):
            self._refuse_second_try(selection, began)
            if winner := self._winner(selection):
                self._refuse_second_tries(winner, began)

    def _refuse_second_try(self, selection: Selection, began: str) -> None:
        """Refuse to bring the winner to a worktree that has another try in its place."""
        winner = self._winner(selection)
        changed = set(self._workspace.changed(began, self._now))
        others = (fork for fork in tries_of(self._run.record, selection) if fork is not winner)
        if winner is None or all(changed.isdisjoint(fork.files_changed) for fork in others):
            return
        present = self._nearest(selection)[1]
        if present and present.result != winner.result:
            cause = f"the worktree has {present.name} in place of the winner"
            raise ApplyRefused(cause, Fix(f"to go back, pass {{option}} {winner.name}", "step"))

    def _nearest(self, selection: Selection) -> tuple[str, Fork | None]:
        """Return the run's content that the worktree differs least from, and the try in it.

        Asking which try merges without effect would not do: one try may be a part of another, and
        the user may have edited the one that is there.
        """
        whole, winner = self._whole, self._winner(selection)
        expected = self._expected(selection)
        tries = sorted(tries_of(self._run.record, selection), key=lambda f: f is not expected)
        states: list[tuple[str, Fork | None]] = [(fork.base, None) for fork in tries]
        if winner and winner is expected:  # tries inside it may have been swapped
            inner = (self._fork(name) for name in self._taken.by_step.values())
            states += [(self._result(f), winner) for f in inner if f and _is_within(f.name, winner)]
        states += [(self._result(fork), fork) for fork in tries]
        if whole:
            states = [(whole.base, None), *states, (self._result(whole), winner)]
        distances = {tree: self._distance(tree) for tree in dict(states)}
        return min(states, key=lambda state: distances[state[0]])

    def _present(self, selection: Selection) -> Fork | None:
        return self._nearest(selection)[1] or self._expected(selection)

    def _distance(self, tree: str) -> int:
        """Count the files and the lines in which the worktree differs from `tree`."""
        arguments = ("diff-tree", "-r", "-z", "-M", "--numstat", tree, self._now)
        rows = (row.split("\t") for row in split_paths(self._objects.git(*arguments)))
        counts = (row[:2] for row in rows if len(row) > 2)  # the others are a rename's names
        return sum(1 + sum(int(n) for n in pair if n.isdecimal()) for pair in counts)

    def _expected(self, selection: Selection) -> Fork | None:
        """Return the try that was last brought to this worktree, whatever became of it."""
        adopted = None if self._run.record.request.worktree else self._winner(selection)
        return self._fork(self._taken.by_step.get(selection.step)) or adopted

    def _winner(self, selection: Selection) -> Fork | None:
        return self._fork(adopted_try(self._run.record, selection))

    def _fork(self, name: str | None) -> Fork | None:
        fork = fork_named(self._run.record, name) if name else None
        return fork if fork and fork.patch and fork.result else None

    def _result(self, fork: Fork) -> str:
        """Rebuild the contents before and after the fork, and return the second."""
        if fork.name not in self._results:
            if not self._trees.rebuild(fork.base):
                raise self._no_base()
            self._results[fork.name] = self._patched(fork)
            self._trees.add(self._results[fork.name])
        return self._results[fork.name]

    def _patched(self, fork: Fork) -> str:
        if fork.patch is None:
            return fork.base
        self._run.read(fork.patch.path, fork.patch.digest)
        file = self._run.folder / fork.patch.path
        with suppress(GitError):
            if (result := self._objects.apply(fork.base, file)) == fork.result:
                return result
        raise DamagedFile(file)

    def _no_base(self) -> ApplyRefused:
        for edge in self._run.transitions():
            self._run.read(edge.patch.path, edge.patch.digest)  # raises if that is the cause
        head, root = self._run.record.forks[0].head, self._workspace.root
        elsewhere = Fix("name the run's own repository with {option}", "dir")
        if head and self._workspace.content.repository.commit(head) is None:
            cause = f"{root} lacks the commit {head[:12]}, at which the run began"
            return ApplyRefused(cause, "fetch it", elsewhere, field="dir")
        cause = f"the content from which the run began cannot be rebuilt in {root}"
        return ApplyRefused(cause, "check out the submodules that it had", elsewhere, field="dir")
