"""One frozen task, and attempts at it that are shell scripts, graded in this process."""

import asyncio
import os
import subprocess
from itertools import count
from textwrap import dedent

from agister.experiments.bundle import Bundle
from agister.experiments.checkout.commits import freeze_commit
from agister.experiments.checkout.confinement import Confinement, confinement
from agister.experiments.checkout.repository import make_checkout
from agister.experiments.grading.admission import refuse_bad_graders
from agister.experiments.grading.grade import grade
from agister.experiments.model import (
    PLAN_SCHEMA,
    ExperimentPlan,
    FrozenFile,
    FrozenGrader,
    FrozenTask,
    FrozenVariant,
    Origin,
    Sealed,
    digest_of,
)
from agister.record.request import Apart
from agister.worktree.git import repository_at


def enter(box, monkeypatch):
    """Give this process the box's variables, and no others."""
    for name in [*os.environ]:
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    for name, value in (box.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}).items():
        monkeypatch.setenv(name, value)


class GradedTask:
    def __init__(self, box, base, command, *, hidden=None, sandbox=None, repeats=1, **fields):
        """`hidden` are the grader's files. `fields` are those of a task or of its grader."""
        self.box, self._numbers = box, count(1)
        self.bundle = Bundle(box.home / "bundles" / "b")
        self.scratch = box.home / "attempts"
        self.scratch.mkdir(parents=True, exist_ok=True)
        tree = freeze_commit(self.bundle, repository_at(box.repo), box.commit(base))
        solution = fields.pop("solution", None)
        files = {
            name: FrozenFile(digest=self.bundle.add_blob(dedent(text).encode()))
            for name, text in (hidden or {}).items()
        }
        own = {key: fields.pop(key) for key in ("keep", "tests", "timeout") if key in fields}
        grader = FrozenGrader(command=command, files=files, **{"timeout": 120.0, **own})
        self.task = FrozenTask(name="t", tree=tree, grader=grader, **fields)
        variants = [FrozenVariant(name="v", command="true", sandbox=sandbox)]
        sealed = Sealed(
            schema=PLAN_SCHEMA, name="e", tasks=[self.task], variants=variants, repeats=repeats
        )
        solutions = {"t": box.commit(solution)} if solution else {}
        origin = Origin(repository=str(box.repo), created="", agister="0", solutions=solutions)
        self.plan = ExperimentPlan(digest=digest_of(sealed), sealed=sealed, origin=origin)
        self._confined = Confinement(box.home, Apart(checkouts=[str(box.repo)]), ("none", "none"))
        if sandbox:
            self._confined = asyncio.run(confinement(self.bundle, self.plan, box.home))
            assert self._confined.trouble is None

    def _options(self):
        return {"scratch": self.scratch, "confined": self._confined}

    def attempt(self, script):
        """Run the script in a new checkout, and grade that. Its logs are then in `folder`."""
        checkout = self.box.root / "attempt"
        make_checkout(self.bundle, self.task, checkout)
        subprocess.run(["sh", "-ec", dedent(script)], cwd=checkout, env=self.box.env, check=True)
        self.folder = self.bundle.folder / "attempts" / f"a-{next(self._numbers)}"
        where = checkout, self.folder, self.box.home
        result = asyncio.run(grade(self.bundle, self.plan, self.task, *where, **self._options()))
        assert not [*self.scratch.iterdir()]
        return result

    def admit(self):
        arguments = self.bundle, self.plan, self.box.home
        return asyncio.run(refuse_bad_graders(*arguments, **self._options()))
