"""A check that cannot start costs no turn, and one that an agent can mend still gets its repair."""

import os
import shutil
import sys
import venv

import pytest

from support.delivery.goals import set_up_goals
from support.fakes.claude_turns import WRITES, kinds, verified

pytestmark = pytest.mark.slow

PAID = 'echo "$AGISTER_TURN" >> "$NOTES/paid"; echo done'
JEST = {"package.json": {"scripts": {"test": "jest"}, "devDependencies": {"jest": "*"}}}


@pytest.fixture
def node(box):
    for name in ("node", "npm"):
        (box.bin / name).symlink_to(shutil.which(name) or pytest.skip(f"needs {name}"))


def commit(box, files):
    """A script that starts with #! is executable, unless its name says otherwise."""
    box.files({".gitignore": ".venv\nnode_modules\nbuild\n", **files})
    for name in files:
        if (box.repo / name).read_bytes().startswith(b"#!") and "plain" not in name:
            (box.repo / name).chmod(0o755)
    box.commit()


def check(box, command, script=PAID, **fields):
    verified(box, script, {"command": command, "max_attempts": 3, **fields})


def turns(box):
    return len(box.note("paid").split()) if (box.notes / "paid").exists() else 0


@pytest.mark.parametrize(
    ("command", "files", "reason"),
    [
        ("pytst -q", {}, "pytst is not installed, or not on PATH"),
        ("CI=1 A='b c' pytst", {}, "pytst is not installed"),
        ("env CI=1 pytst tests/*.py 2>&1 | tee /dev/null", {}, "pytst is not installed"),
        ("cd 'a b' && echo go && exec pytst", {"a b/file": ""}, "pytst is not installed"),
        ("set -e\npytst\necho passed\n", {}, "pytst is not installed"),
        ("nohup pytst", {}, "pytst is not installed"),
        ("bash -c 'pytst -q'", {}, "pytst is not installed"),
        ("PATH=/nowhere grep a README.md", {}, "grep is not installed"),
        ("/nowhere/pytest", {}, "/nowhere/pytest does not exist"),
        (".venv/bin/pytest", {}, ".venv/bin/pytest does not exist"),
        (". .venv/bin/activate && pytest", {}, ".venv/bin/activate does not exist"),
        (".venv/bin/pytest", {".venv/bin/pytest": "#!/moved/python\n"}, "run by /moved/python"),
        ("./t", {"t": "#!/usr/bin/env ruby9\n"}, "t is run by ruby9, which is not installed"),
        ("./t", {"t": b"#!/bin/sh\r\ntrue\r\n"}, "t has Windows line endings"),
        ("cd a && ./plain", {"a/plain": "#!/bin/sh\n"}, "a/plain is not executable"),
        ("echo 'unclosed", {}, "/bin/sh cannot read it"),
        ("if true; then true", {}, "/bin/sh cannot read it"),
        ("make test", {"Makefile": "all:\n\ttrue\n"}, "Makefile has no target test"),
        ("make -C a test", {"a/Makefile": "test:\n\t@echo go\n\t@pytst\n"}, "pytst is not"),
        ("make test", {"Makefile": "V ?= .venv\nB = $(V)/bin\ntest:\n\t$(B)/x\n"}, ".venv/bin/x"),
    ],
)
def test_it_is_refused_before_any_turn_and_doctor_says_the_same(box, command, files, reason):
    commit(box, {**files, ".agister/verifies/repo.yaml": {"command": command}})
    check(box, command)
    refused = box.run(code=3)
    assert (refused.error["class"], turns(box)) == ("baseline", 0)
    assert reason in refused.error["message"]
    assert reason in box.cli("doctor", code=1).out


@pytest.mark.parametrize(
    ("files", "reason"),
    [(JEST, "jest is not installed"), ({"package.json": {}}, "package.json has no script test")],
)
def test_npm_test_is_followed_into_its_script(box, node, files, reason):
    commit(box, files)
    check(box, "npm test")
    assert reason in box.run(code=3).error["message"]
    assert turns(box) == 0


def test_a_python_without_pytest_is_refused(box):
    commit(box, {})
    venv.create(box.repo / ".venv", symlinks=True)
    for command in (".venv/bin/python -m pytest", ". .venv/bin/activate; python -B -m pytest"):
        check(box, command)
        assert ".venv/bin/python has no module pytest" in box.run(code=3).error["message"]
    check(box, f"'{sys.executable}' -m pytest --version")
    box.run()
    assert turns(box) == 1


@pytest.mark.skipif("dash" not in os.path.realpath("/bin/sh"), reason="/bin/sh may be bash")
def test_a_word_of_bash_is_named_as_such(box):
    check(box, "source ./README.md")
    assert "unlike bash has no source" in box.run(code=3).error["message"]


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("pytst || true", {}),
        ("pytst && false || true", {}),
        ("pytst; true", {}),
        ("set -e; test -e nothing && pytst; true", {}),
        ("if command -v pytst; then pytst; fi", {}),
        ("f() { true; }; f", {}),
        ("! pytst", {}),
        ("echo 'a; pytst' # && pytst", {}),
        ("PATH=$PWD/bin:$PATH mine", {"bin/mine": "#!/bin/sh\n"}),
        ("export PATH=bin; mine", {"bin/mine": "#!/bin/sh\n"}),
        ("mkdir .venv && cp t .venv/pytest && .venv/pytest", {"t": "#!/bin/sh\n"}),
        (
            "make test",
            {"Makefile": "test: build\n\t./build\nbuild:\n\tcp t $@", "t": "#!/bin/sh"},
        ),
        ("make test", {"Makefile": "include more.mk\n", "more.mk": "test:\n\ttrue\n"}),
        ("make test", {"Makefile": "%:\n\t@true\n"}),
        ("make test", {"Makefile": "test:\n\t-pytst\n"}),
        ("make test T=true", {"Makefile": "T = pytst\ntest:\n\t$(T)\n"}),
        ("make test", {"Makefile": "export PATH := bin\ntest:\n\tx;\n", "bin/x": "#!/bin/sh\n"}),
    ],
)
def test_a_check_that_works_is_not_refused(box, command, files):
    commit(box, files)
    check(box, command)
    assert box.run().json["warnings"] == []


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("./check", "echo true > check; chmod +x check"),
        ("sh check.sh", "echo true > check.sh"),
        ("cd app && true", "mkdir app; touch app/a"),
        ("make test", r"printf 'test:\n\ttrue\n' > Makefile"),
        ("build/tests", "mkdir build; echo true > build/tests; chmod +x build/tests"),
    ],
)
def test_the_agent_may_write_the_check_and_gets_no_repair_if_it_does_not(box, command, script):
    commit(box, {})
    check(box, command)
    failed = box.run(code=1)
    assert (failed.error["class"], kinds(failed.call)) == ("verification", ["first"])
    assert "cannot start" in failed.error["message"]
    assert "cannot start" in failed.json["warnings"][0]

    check(box, command, f"{script}; echo done")
    box.run()


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("ls && pytst", {}),
        ("pytst; exit $?", {}),
        ("./t", {"t": "#!/bin/bash\nls\npytst\n"}),
        ("make test", {"Makefile": "test: lint\n\tpytst\nlint:\n\tls\n"}),
        ("ls && python3 -S -m mypy", {}),
        ("npm test", {"package.json": {"scripts": {"test": "ls && jest"}}}),
        (
            "npm test",
            {
                "package.json": {"scripts": {"test": "node t.js"}, "dependencies": {"ms": "*"}},
                "t.js": "require('ms')\n",
            },
        ),
    ],
)
def test_what_shows_only_when_it_runs_buys_no_repair(box, request, command, files):
    if "npm" in command:
        request.getfixturevalue("node")
    commit(box, files)
    check(box, command)
    failed = box.run(code=1)
    assert "cannot start" in failed.error["message"]
    assert turns(box) == 1


@pytest.mark.parametrize(
    ("command", "files", "breaks"),
    [
        ("sh t.sh", {"t.sh": "sh app.sh\n", "app.sh": "echo\n"}, "echo ech > app.sh"),
        ("sh t.sh", {"t.sh": ". ./lib.sh\ngreet\n", "lib.sh": "greet() { :; }\n"}, ": > lib.sh"),
        ("sh t.sh", {"t.sh": "./app\n", "app": "#!/bin/sh\n"}, "rm app"),
        ("./t", {"t": "#!/bin/sh\n"}, "echo pytst >> t"),
        ("./t", {"t": "#!/bin/sh\n"}, "chmod -x t"),
        ("./t", {"t": "#!/bin/sh\n"}, "rm t"),
        ("cd a && true", {"a/file": ""}, "rm -r a"),
        ("make test", {"Makefile": "test:\n\ttrue\n"}, "echo all: > Makefile"),
        ("test -s README.md || exit 127", {}, ": > README.md"),
        ("mkdir -p build; cp t build && build/t", {"t": "#!/bin/sh\n"}, "rm t"),
    ],
)
def test_the_agents_own_bug_is_repaired(box, command, files, breaks):
    commit(box, files)
    check(box, command, f"case $AGISTER_TURN in 1) {breaks};; *) git checkout -q .;; esac; echo ok")
    assert kinds(box.run().call) == ["first", "verification_repair"]


def test_a_baseline_finds_what_shows_only_when_it_runs_before_the_first_turn(box):
    check(box, "if true; then pytst; fi", baseline=True)
    assert "cannot start: pytst is not installed" in box.run(code=3).error["message"]
    assert turns(box) == 0


def steps(box, *listed):
    box.agent("b", PAID)
    box.settings({"workflows/w.yaml": {"steps": list(listed)}})


ASK = {"node": "plan", "ask": "Plan it.", "agent": "b"}
CALL = {"node": "n", "uses": "process:p", "agent": "a"}


def test_a_later_steps_check_is_found_before_the_first_agent(box):
    check(box, "pytst")
    for last in (CALL, {"node": "n", "run": "pytst"}):
        steps(box, ASK, last)
        assert box.run(code=3).error["step"] == "n"
    assert turns(box) == 0
    steps(box, ASK, {"run": "pytst", "check": False})
    assert "pytst is not installed" in box.run().json["warnings"][0]


def test_an_earlier_command_may_install_it_and_the_call_is_refused_if_it_did_not(box):
    commit(box, {"t": "#!/bin/sh\n"})
    check(box, ".venv/pytest")
    steps(box, {"run": "true", **WRITES}, CALL)
    assert "cannot start" in box.run(code=1).error["message"]
    assert turns(box) == 0
    steps(box, {"run": "mkdir .venv; cp t .venv/pytest", **WRITES}, CALL)
    assert box.run().json["warnings"] == []


def test_a_dry_run_a_reused_run_and_a_workflow_test_need_no_check(box):
    box.program("tool", "true")
    check(box, "tool")
    first = box.run()
    (box.bin / "tool").unlink()
    box.run("--reuse", first.id)
    box.cli("run", "w", "--reuse", first.id, "--dry-run")
    box.settings({"tests/t.yaml": {"workflow": "w", "script": {"n": [{"answer": "Done."}]}}})
    box.cli("test", "t")

    box.settings({"prompts/p.md": "Do other work.\n"})
    assert "tool is not installed" in box.run("--reuse", first.id, code=3).error["message"]
    assert turns(box) == 1


def test_a_secret_in_the_command_is_not_stored_with_the_refusal(box):
    check(box, "pytst --key sk-ant-api03-abcdefghijklmnopqrstuvwxyz0123456789")
    assert "abcdefghijklmnop" not in box.run(code=3).error["message"]


def passes(box, by):
    rows = box.cli("runs", "stats", "--json", "--by", by).json["rows"]
    return {row[by]: (row["figures"]["passed"], row["figures"]["failed"]) for row in rows}


def test_a_command_that_did_not_start_is_no_pass_in_stats(box):
    looks = {"node": "looks", "run": "seq 99999; false", "check": False}
    steps(box, looks, {"node": "fine", "run": "true"})
    box.run()
    steps(box, {"node": "absent", "run": "pytst", "check": False})
    box.run()
    assert passes(box, "step") == {"looks": (0, 1), "fine": (1, 0), "absent": (0, 1)}
    assert passes(box, "workflow") == {"w": (1, 1)}


@pytest.mark.parametrize(
    ("command", "workflow"),
    [
        ("ls && python3 -S -m mypy", "goal.trial"),
        ("ls work.txt && python3 -S -m mypy", "goal.verify"),
        ("false", "goal.verify"),
    ],
)
def test_a_goals_check_that_did_not_pass_is_no_pass_in_stats(box, command, workflow):
    set_up_goals(box, check=command)
    box.cli("goals", "add", "Do it")
    box.cli("goals", "work", code=1)
    passed, failed = passes(box, "workflow")[workflow]
    assert (passed, failed > 0) == (0, True)
