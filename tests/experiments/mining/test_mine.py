"""`experiment mine` on made-up histories."""

import os
import shutil
import signal

import pytest

from support.box import is_alive
from support.mining import FILE, codes, commit, mined, scores, use_replay_variants

SHELL_CHECK = 'for test in tests/*.sh; do sh "$test" || exit 1; done'
ADD_TESTS = """
    import pytest
    import calc

    def test_zero():
        assert calc.add(0, 0) == 0

    def test_add():
        assert calc.add(2, 3) == 5

    def test_needs_a_server():
        assert False

    @pytest.mark.skip
    def test_some_day():
        assert False
"""
ADD_MESSAGE = """Add, don't subtract (#41)

`add("${x}")` gave the difference since {first}.
See https://github.com/team/calc/issues/40

Signed-off-by: Test <test@example.com>
"""


def mine(box, since, *flags, **options):
    return box.cli("experiment", "mine", "--since", since, *flags, **options)


def shell_fix(box, name, test=None, more=None):
    """Commit the file `name`, and a test that by default wants it."""
    files = {name: "done\n", f"tests/{name}.sh": test or f"test -f {name}\n"}
    return commit(box, name, files | (more or {}))


def unsandboxed(box, text="variants: {idle: {command: 'true'}}\ntasks: []\n"):
    """Start the experiment's file, so that a test's programs can write to $NOTES."""
    box.files({FILE: f"sandbox: false\n{text}"})


def git_state(box):
    files = (path for path in (box.repo / ".git").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}, (box.repo / "calc.py").read_bytes()


@pytest.mark.slow
def test_the_real_fix_passes_every_mined_task_and_no_work_passes_none(box):
    wrong = "def add(a, b):\n    return a - b\n"
    first = commit(box, "Start", {"calc.py": wrong, "tests/test_other.py": "assert False\n"})
    right = wrong.replace("-", "+")
    message = ADD_MESSAGE.replace("{first}", first[:9])
    fix = commit(box, message, {"calc.py": right, "tests/test_add.py": ADD_TESTS})
    double = "from twice import twice\n\ndef test_twice():\n    assert twice(2) == 4\n"
    files = {"twice.py": "def twice(a):\n    return 2 * a\n", "tests/test_a b.py": double}
    commit(box, "Double", files)
    assert "run `agister init --repo`" in mine(box, first, code=64).err
    box.cli("init", "--repo", "--yes", "--command", "python3 -m pytest -x -q tests")
    box.files({"calc.py": "work in progress\n"})
    box.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    before = git_state(box)

    done = mine(box, first)

    assert git_state(box) == before
    assert "terse commit message makes an unfair task" in done.out
    assert "only a few words: double" in done.out
    assert f"[2/2] {fix[:8]} kept" in done.err
    newer, older = mined(box)["tasks"]
    assert newer["text"]["brief"].endswith("The tests expect these new names and texts: `twice`.")
    assert newer["grader"]["tests"] == ["tests.test_a b::test_twice"]
    assert (older["name"], older["base"], older["solution"]) == ("add-dont-subtract", first, fix)
    assert older["text"] == {"brief": 'Add, don\'t subtract\n\n`add("${x}")` gave the difference.'}
    assert older["grader"]["tests"] == ["tests.test_add::test_add", "tests.test_add::test_zero"]
    prepare = done.out.rpartition("next: agister ")[2].split()
    box.cli(*prepare)
    use_replay_variants(box)
    box.cli(*prepare)
    result = box.cli("experiment", "run", "mined", "--json").json
    assert scores(result) == {"real": (2, 2), "idle": (0, 2)}


@pytest.mark.slow
def test_each_commit_that_is_no_task_is_dropped_with_its_reason(box):
    since = commit(box, "Start", {"tests/old.sh": "test ! -f replaces\n", "setup.sh": "true\n"})
    shell_fix(box, "replaces", more={"tests/old.sh": None})
    commit(box, "only code", {"code": "1\n", "lib/test.js": "1\n"})
    commit(box, "only a test at the root", {"test.js": "1\n"})
    commit(box, "only tests", {"tests/true.sh": "true\n", "README.md": "More.\n"})
    shell_fix(box, "large", more={"long": "line\n" * 1001})
    commit(box, "#12", {"code": "2\n", "tests/true.sh": ":\n"})
    (box.repo / "tests/link").symlink_to("true.sh")
    shell_fix(box, "link")
    shell_fix(box, "needless", "true\n")
    shell_fix(box, "flaky", 'test -f flaky && mkdir "$NOTES/once"\n')
    shell_fix(box, "wrong", "echo Error: no such luck; false\n", {"tests/flaky.sh": ":\n"})
    commit(box, "break the set-up", {"setup.sh": "echo no compiler; false\n"})
    shell_fix(box, "unprepared")
    box.git("checkout", "-q", "--orphan", "other")
    box.git("commit", "-q", "-m", "another root")
    box.git("checkout", "-q", "main")
    box.git("merge", "-q", "--allow-unrelated-histories", "-m", "merge", "other")
    unsandboxed(box)

    report = mine(box, since, "--command", SHELL_CHECK, "--setup", "sh setup.sh", "--json").json

    assert [(each["task"], each["tests"]) for each in report["kept"]] == [("replaces", None)]
    assert mined(box)["tasks"][0]["setup"] == "sh setup.sh"
    assert codes(report) == {
        "merge": "merge",
        "another root": "root",
        "#12": "no_brief",
        "large": "too_large",
        "only code": "no_tests",
        "break the set-up": "no_tests",
        "only tests": "no_code",
        "only a test at the root": "no_code",
        "link": "unsupported_files",
        "needless": "passes_before",
        "flaky": "flaky",
        "wrong": "fails_after",
        "unprepared": "setup_failed",
    }
    outputs = {each["code"]: each["output"] for each in report["dropped"]}
    assert outputs["setup_failed"] == "no compiler"
    assert outputs["fails_after"] == "Error: no such luck"


@pytest.mark.slow
def test_tests_that_give_no_result_and_a_shallow_clone(box):
    box.git("branch", "side")
    shell_fix(box, "one")
    for command, code in (
        ("sleep 60", "timed_out"),
        ("no-such-runner", "cannot_start"),
        (f"sh {box.repo}/tests/one.sh", "outside_code"),
    ):
        timeout = "200ms" if code == "timed_out" else "1m"
        done = mine(box, "side", "--command", command, "--timeout", timeout, code=1)
        assert f"  {code}: " in done.out
        assert ("--setup" in done.out) == (code != "timed_out")
    assert not (box.repo / ".agister").exists()

    clone = box.root / "shallow"
    box.git("clone", "-q", "--depth=1", "--no-single-branch", f"file://{box.repo}", clone)
    flags = ("--command", "true", "--dir", clone)
    assert "git fetch --unshallow" in mine(box, "HEAD~1", *flags, code=3).err
    assert codes(mine(box, "origin/side", *flags, "--json", code=1).json) == {
        "one": "shallow_clone"
    }


@pytest.mark.slow
def test_an_interrupt_keeps_what_was_found_and_mining_again_keeps_every_edit(box):
    since = box.git("rev-parse", "HEAD")
    shell_fix(box, "first")
    wait = 'test -f "$NOTES/go" || { echo $$ > "$NOTES/pid"; exec sleep 60; }; test -f second\n'
    shell_fix(box, "second", wait)
    third = shell_fix(box, "third", more={"tests/second.sh": None})
    box.files({".agister/verifies/repo.yaml": {"command": SHELL_CHECK}})
    unsandboxed(box, "tasks: []  # mine\nvariants: {idle: {command: 'true'}}\n")
    # The base of `third` still has the test that waits, which its grader must remove.
    started = box.start("experiment", "mine", "--since", since, "--json")
    pid = int(box.note("pid"))
    assert "being mined already" in mine(box, since, code=3).err
    os.killpg(started.process.pid, signal.SIGINT)

    report = started.finish(2).json
    assert [each["task"] for each in report["kept"]] == ["third"]
    assert codes(report) == {"second": "not_tried", "first": "not_tried"}
    assert not is_alive(pid)
    assert not [path for path in (box.home / "mining").iterdir() if path.is_dir()]

    path, copy = box.repo / FILE, next(box.repo.glob(".agister/graders/**/third.sh*"))
    edited = path.read_bytes().replace(b"brief: third", b"brief: Make `third`  # clearer")
    path.write_bytes(edited := b"\xef\xbb\xbf" + edited.replace(b"\n", b"\r\n"))
    copy.write_text("test -s third\n")
    (box.notes / "go").touch()
    report = mine(box, since, "--limit", "1", "--json").json
    assert codes(report) == {"third": "already_mined", "first": "not_tried"}
    head, variants, tail = edited.partition(b"variants:")
    assert path.read_bytes().startswith(head)
    assert path.read_bytes().endswith(variants + tail)
    assert copy.read_text() == "test -s third\n"
    assert [task["name"] for task in mined(box)["tasks"]] == ["third", "second"]

    unsandboxed(box)  # the user takes the tasks out
    assert codes(mine(box, "HEAD~1", "--json").json) == {"third": "already_mined"}
    shutil.rmtree(box.repo / ".agister/graders/mined" / third[:12])
    assert mine(box, "HEAD~1", "--json").json["kept"]


def test_bad_input_is_refused_before_any_test_runs(box):
    shell_fix(box, "one")
    box.settings({"experiments/shared.yaml": {"repeats": 2}})
    flow = {"tasks": [{"name": "a", "grader": {"command": "a"}}], "variants": {}}
    box.files({".agister/experiments/flow.yaml": flow})
    for words, message in (
        (["HEAD", "--command", "true"], "give --since an older commit"),
        (["HEAD~1"], "run `agister init --repo`, or give one with --command"),
        (["HEAD~1", "../up"], "cannot name an experiment"),
        (["HEAD~1", "shared"], "mine under another name"),
        (["HEAD~1", "flow"], "mine under another name"),
        (["HEAD~1", "--limit", "0"], "--limit is below 1"),
        (["HEAD~1", "--timeout", "soon"], "is not a duration"),
    ):
        assert message in mine(box, *words, code=64).err
    assert not (box.home / "mining").exists()
