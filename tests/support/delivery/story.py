"""An issue goes through a failing check and a review to a merge, one command at a time."""

import json
import shutil
import subprocess
from typing import NamedTuple

from support.delivery.goals import ROLES, shell_goals
from support.delivery.stepper import Stepper
from support.delivery.worker import kinds, statuses

PHASES = ("add", "work", "publish", "check", "review", "merge")
UNSEEN = "UNSEEN"  # in each text that must reach no agent


class Phase(NamedTuple):
    """A command, and what must hold after it."""

    name: str
    command: tuple[str, ...]
    status: str
    rounds: int  # that have been worked on
    pushes: int
    told: tuple[str, ...] = ()  # to the implementer of the last round


class Story:
    def __init__(self, box, forge):
        self.box, self.forge = box, forge
        shell_goals(box)
        self.stepper = Stepper(box, forge, 'echo "$ROUND" > "round-$ROUND.txt"')
        self._main = box.git("rev-parse", "main")
        self._pushed, forge.ci = [], self._note_push

    def phases(self):
        """Do what people and CI do before each command, and yield its phase."""
        forge, sync = self.forge, ("goals", "sync")
        issue = forge.issue("Count the rounds", f"They have no number.<!-- {UNSEEN} -->")
        self._comment_in_vain(issue)
        forge.comment(issue, "One file for each.")
        yield Phase("add", ("goals", "add", "--issue", str(issue.number)), "todo", 0, 0)
        told = ("They have no number.", "One file for each.")
        yield Phase("work", ("goals", "work"), "review", 1, 0, told)
        yield Phase("publish", ("goals", "publish", "last"), "review", 1, 1)

        self._comment_in_vain(forge.pull)
        forge.check("main", "unit", "passed")
        forge.check(forge.pull, "lint", "passed")
        forge.check(forge.pull, "unit", log="FAILED test_second\n")
        yield Phase("check", sync, "review", 2, 2, ("FAILED test_second",))

        forge.check(forge.pull, "unit", "passed")
        inline = [("round-1.txt", 1, f"{UNSEEN} on a line")]
        forge.review(forge.pull, UNSEEN, "changes_requested", author="stranger", inline=inline)
        asked = forge.comment(forge.pull, "Add a third.", file="round-2.txt", line=1)
        forge.comment(forge.pull, f"{UNSEEN} reply", author="stranger", reply_to=asked)
        forge.edit(asked, f"Add a third.<!-- {UNSEEN} -->")
        yield Phase("review", sync, "review", 3, 3, ("Add a third.",))

        forge.merge(forge.pull, "squash", delete_branch=True)
        yield Phase("merge", sync, "done", 3, 3)

    def _comment_in_vain(self, on):
        self.forge.comment(on, f"{UNSEEN} from a stranger", author="stranger")
        self.forge.comment(on, f"{UNSEEN}, as it is hidden", hidden=True)

    @property
    def goal(self):
        """The one goal. It fails if there is none, or a second."""
        (path,) = self.box.home.glob("goals/*/goal.json")
        return json.loads(path.read_text())

    def _finished_turns(self):
        """List (role, round, the commit that it saw) for each turn that ran to its end."""
        path = self.box.notes / "finished"
        return (
            [tuple(row.split()) for row in path.read_text().splitlines()] if path.exists() else []
        )

    def _note_push(self, branch, commit):
        """Note a new tip of any branch, with the roles that had seen it before it arrived."""
        known = [pull.merge_commit for pull in self.forge.pulls.values()]
        known += [last for _, last, _ in self._pushed[-1:]]  # a deleted branch was put back
        if commit not in known:
            judges = {role for role, _, seen in self._finished_turns() if seen == commit}
            self._pushed.append((branch, commit, judges))

    def check(self, phase):
        """Assert what must hold after the phase. Return the state, without ids and times."""
        box, forge, goal = self.box, self.forge, self.goal
        rounds, publication = goal["rounds"], goal["publication"]
        assert goal["status"] == phase.status, goal["error"]
        assert kinds(goal) == ["request", *["feedback"] * (phase.rounds - 1)]
        paid = [(role, str(number + 1)) for number in range(phase.rounds) for role in ROLES]
        assert [turn[:2] for turn in self._finished_turns()] == paid
        for text in phase.told:
            assert text in (box.notes / f"implement-{phase.rounds}").read_text()
        kept = [*box.notes.iterdir(), *box.home.glob("runs/**/*"), *box.home.glob("goals/**/*")]
        assert [p for p in kept if p.is_file() and UNSEEN.encode() in p.read_bytes()] == []

        judged = [(goal["branch"], r["commit"], {"quality", "governance"}) for r in rounds]
        assert self._pushed == judged[: phase.pushes]
        for round in rounds[: phase.rounds]:
            verdicts = [(v["source"], v["commit"], v["passed"]) for v in round["verdicts"]]
            sources = ("governance", "quality", "verify")
            assert sorted(verdicts) == [(source, round["commit"], True) for source in sources]
        assert len(forge.pulls) == min(phase.pushes, 1)
        if phase.pushes:
            self._check_pull_request(goal)
        assert (box.git("rev-parse", "main"), box.git("status", "--porcelain")) == (self._main, "")
        return {
            "history": statuses(goal),
            "recoveries": goal["recoveries"],
            "commits": box.git("log", "--format=%T", goal["branch"]) if phase.rounds else None,
            "branches": box.git("branch", "--list").count("\n"),
            "worktrees": box.git("worktree", "list").count("\n"),
            "note": publication and publication["note"],
            "left out": publication and publication["comments_left_out"],
            "comments": [len(pull.comments) for pull in forge.pulls.values()],
        }

    def _check_pull_request(self, goal):
        pull, publication, last = self.forge.pull, goal["publication"], goal["rounds"][-1]
        answered = len(goal["rounds"]) - 1
        assert (publication["rounds_spent"], len(publication["events"])) == (answered, answered)
        assert (publication["max_rounds"], publication["round"]) == (3, last["number"])
        assert (publication["number"], publication["state"]) == (pull.number, pull.state)
        assert (publication["commit"], publication["pushing"]) == (last["commit"], None)
        assert (pull.head, pull.draft) == (last["commit"], pull.state == "open")
        assert last["commit"][:12] in pull.body
        assert pull.body.count(f"Fixes #{goal['issue']['number']}") == 1
        assert goal["merged"] == pull.merge_commit
        assert (goal["worktree"] is None, goal["kept"]) == (pull.state == "merged", None)

    def save(self):
        """Return a function that puts the files and the forge back as they are now."""
        root, forge = self.box.root, self.forge
        folders = [self.box.home, self.box.repo, self.box.notes, forge.repository.path]
        (copies := root / "saved").mkdir()
        subprocess.run(["cp", "-a", *folders, copies], check=True)
        restore_records, pushes = forge.save_records(), len(self._pushed)

        def restore():
            for folder in folders:
                shutil.rmtree(folder)
                subprocess.run(["cp", "-a", copies / folder.name, folder], check=True)
            restore_records()
            del self._pushed[pushes:]

        return restore
