"""`agister impact --run`, with real test runners."""

import shutil
import signal

import pytest

from support.box import is_alive, wait_for

pytestmark = pytest.mark.slow
DISCOVER = "python3 -m unittest discover -s tests"
RECORDS = """
import os
def test_it():
    with open(os.environ["NOTES"] + "/ran", "at") as file:
        file.write(__name__ + " ")
    assert {name}.VALUE == 1
"""
PROJECT = {f"{name}.py": "VALUE = 1\n" for name in "ab"} | {
    f"tests/test_{name}.py": f"import {name}{RECORDS.format(name=name)}" for name in "ab"
}


def run(box, *args, code=0):
    """Return the report, and the tests that ran."""
    (box.notes / "ran").write_text("")
    found = box.cli("impact", "--run", "--json", *args, code=code).json
    return found, (box.notes / "ran").read_text().split()


def test_only_the_picked_tests_run_and_they_leave_nothing_behind(box):
    check = {
        "command": "python3 -m pytest -q -W error",
        "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    }
    hidden = {
        "tests/conftest.py": "collect_ignore_glob = ['*broken*']\n",
        "tests/test_broken.py": "import a\nraise SystemError\n",
    }
    box.commit(PROJECT | hidden | {".agister/verifies/repo.yaml": check})
    box.files({"README.md": "More.\n"})
    found, ran = run(box)
    assert (found["status"], found["run"], ran) == ("skipped", None, [])

    box.files({"a.py": "VALUE = 2\n"})
    found, ran = run(box, code=1)
    assert ran == ["test_a"]
    assert [(i["rule"], i["file"]) for i in found["issues"]] == [
        ("tests-failed", "tests/test_a.py")
    ]

    box.files({"a.py": "VALUE = 1\n", "uv.lock": ""})
    found, ran = run(box)
    assert (ran, found["run"]["whole"]) == (["test_a", "test_b"], True)
    assert 0 < found["estimated_seconds"] < 3  # it has learnt that they are quick
    found, ran = run(box, "--budget", "1ms")
    assert (ran, len(found["left_out"])) == ([], 3)
    assert box.git("status", "--porcelain", "--ignored") == "M README.md\n?? uv.lock"


def test_a_check_that_takes_no_tests_runs_whole_and_a_command_gets_them_as_text(box):
    odd = "tests/test_$(touch x) 'c.py"
    box.commit(PROJECT | {odd: "import a\n"})
    box.settings({"verifies/repo.yaml": {"command": "echo whole | tee $NOTES/ran"}})
    box.files({"a.py": "VALUE = 2\n"})
    assert run(box)[1] == ["whole"]
    refused = box.cli("impact", "--run", "--budget", "1s", code=64)
    assert "impact.command" in refused.err

    box.settings({"guards.yaml": {"impact": {"command": 'ls "$@" > $NOTES/ran; exit 3'}}})
    box.git("add", "a.py")
    box.files({"b.py": "VALUE = 2\n"})
    found, ran = run(box, "--staged", "--budget", "1s", code=1)
    assert (" ".join(ran), found["run"]["exit_code"]) == (odd, 3)
    rules = [issue["rule"] for issue in found["issues"]]
    assert rules == ["over-budget", "not-as-staged", "tests-failed"]


def test_doctests_are_run_and_a_run_of_no_test_is_no_pass(box):
    def check(options):
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return {"verifies/repo.yaml": {"command": f"python3 -m pytest {options}", "env": env}}

    box.commit(PROJECT)
    box.files({"a.py": '""">>> VALUE\n2\n"""\nVALUE = 1\n'})
    box.settings(check("-k test_b"))
    assert run(box)[0]["status"] == "skipped"
    box.settings(check("--doctest-modules --doctest-glob=*.md"))
    assert run(box, code=1)[1] == ["test_a"]
    box.files({"README.md": ">>> 1\n2\n"})
    assert box.cli("impact", "--json", "--files", "README.md").json["all"]


def test_unittest_keeps_its_own_search(box):
    case = (
        "import unittest, {0}\nclass It(unittest.TestCase):\n  def test_it(self): assert {0}.OK\n"
    )
    box.commit(
        {"one.py": "", "two.py": "", ".agister/verifies/repo.yaml": {"command": DISCOVER}}
        | {f"tests/test_{name}.py": case.format(name) for name in ("one", "two")}
    )
    box.files({"one.py": "OK = True\n"})
    assert "Ran 1 test " in box.cli("impact", "--run").err
    box.commit({"one.py": "OK = True\n"})
    box.files({"tests/test_none.py": ""})
    assert run(box, "--files", "tests/test_none.py")[0]["status"] == "skipped"
    assert run(box, "--files", "one.py")[0]["status"] == "pass"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_a_package_script_is_found_and_narrowed_with_no_settings(box):
    (box.bin / "node").symlink_to(shutil.which("node"))
    test = "require('node:test')('it', () => require('node:assert').ok(require('../{}')))\n"
    box.commit(
        {"package.json": {"scripts": {"test": "node --test"}}, "a.js": "", "b.js": "throw 1"}
        | {f"test/{name}.test.js": test.format(name) for name in "ab"}
    )
    box.files({"a.js": "module.exports = 1\n"})
    found, _ = run(box)
    assert (found["tests"], found["run"]["exit_code"]) == (["test/a.test.js"], 0)


def test_a_signal_ends_the_tests_and_what_they_started(box):
    box.settings({"guards.yaml": {"impact": {"command": "sleep 99 & echo $! > $NOTES/pid; wait"}}})
    box.files({"uv.lock": ""})
    started = box.start("impact", "--run")
    pid = int(box.note("pid"))
    started.process.send_signal(signal.SIGTERM)
    started.finish(2)
    wait_for(lambda: not is_alive(pid))
