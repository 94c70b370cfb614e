"""A mined task is one that an honest agent can solve, without repairs that cannot succeed."""

import pytest

from agister.experiments.bundle import Bundle
from agister.experiments.checkout.commits import freeze_commit
from agister.experiments.mining.new_names import new_names
from agister.worktree.git import repository_at
from support.experiment_runs import checkouts, logged, program
from support.mining import FILE, commit, mined, scores

CHECK = "for test in tests/*.sh; do sh $test || exit 1; done"


@pytest.mark.slow
def test_a_check_that_the_real_fix_fails_is_refused_before_any_repair_is_paid_for(box):
    since = commit(box, "Start", {"old": "\n"})
    commit(box, "Replace it", {"new": "\n", "old": None, "tests/a.sh": "test -f new -a ! -f old\n"})
    commit(box, "Add a linter", {"lint.sh": "true\n"})
    box.cli("init", "--repo", "--yes", "--command", "sh lint.sh; test -f lint.sh")
    agent = program('echo turn >> "$NOTES/log"; touch new; rm -f old; echo Done.')
    variants = {"plain": {"workflow": "implement_default", "agents": {"*": "a"}}}
    box.files({".agister/agents/a.yaml": agent})
    box.files({FILE: "sandbox: false\nvariants: {idle: {command: 'true'}}\ntasks: []\n"})
    box.cli("experiment", "mine", "--since", since, "--command", CHECK)
    box.files({FILE: mined(box) | {"variants": variants}})

    refused = box.cli("experiment", "run", "mined", code=3).err

    assert "replace-it, variant plain: `sh lint.sh; test -f lint.sh` exited" in refused
    assert "a `settings` folder whose verifies/repo.yaml passes there" in refused
    assert (logged(box), checkouts(box)) == ([], [])
    variants["plain"]["settings"] = "then"
    check = {"command": "test -f new -a ! -f old && touch report"}
    box.files(
        {".agister/then/verifies/repo.yaml": check, FILE: mined(box) | {"variants": variants}}
    )
    box.cli("experiment", "prepare", "mined")
    done = box.cli("experiment", "run", "mined", "--json")
    assert scores(done.json) == {"plain": (1, 1)}
    assert "changes report, which git does not ignore there" in done.err


FIX = """
    def load(path, *, strict=False, lazy=False):  # mind the shortfall
        helper = sorted(path)
        parser.add_argument("--dry-run")
        raise TooLong(f"the line is too long: {path}")

    class TooLong(Exception): ...
"""
TEST = """
    import pager, shop  # mind the shortfall

    def test_it():
        with raises(shop.TooLong, match="line is too long"):
            shop.load(sorted("some other words"), strict=True, lazy=True)
        main("--dry-run")
        helper = 1
        strict = helper
"""


def test_a_brief_gets_only_the_names_that_no_agent_could_know(box, tmp_path):
    before = commit(box, "Start", {"shop.py": "def load(path): ...\n"})
    after = commit(box, "Fix", {"shop.py": FIX, "pager.py": "\n", "test_shop.py": TEST})
    bundle, repository = Bundle(tmp_path / "bundle"), repository_at(box.repo)
    trees = (bundle.tree(freeze_commit(bundle, repository, each)) for each in (before, after))

    names = new_names(bundle, *trees, ["test_shop.py"], ["pager.py", "shop.py"], "Be `lazy`.")

    assert names == ["pager", "TooLong", "strict", "--dry-run", "line is too long"]


@pytest.mark.slow
def test_a_test_that_is_named_by_its_whole_path_is_the_same_in_each_copy(box):
    since = commit(box, "Start", {"old": "\n"})
    report = '<testsuite><testcase name=\\"$PWD/tests/a.sh\\"/></testsuite>'
    test = f'test -f new && echo "{report}" > "$AGISTER_JUNIT"\n'
    commit(box, "Add it", {"new": "\n", "tests/a.sh": test})

    box.cli("experiment", "mine", "--since", since, "--command", "sh tests/a.sh")

    assert mined(box)["tasks"][0]["grader"]["tests"] == ["tests/a.sh"]
