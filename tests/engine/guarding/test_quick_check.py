"""`verify.quick: impact`, with a real test runner."""

import pytest

from support.fakes.claude_turns import KEEP_MESSAGE, kinds, message, verified

CHECK = "python3 -m unittest"
NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}
BREAK, MEND = "echo 'VALUE = 0' > one.py", "echo 'VALUE = 1 # mended' > one.py"


def unit_test(module, condition="VALUE"):
    return f"""
        import os, unittest
        from {module} import VALUE
        class Case(unittest.TestCase):
            def test_it(self):
                with open(os.environ["NOTES"] + "/ran", "a") as ran:
                    ran.write(__name__.rpartition("_")[2] + " ")
                self.assertTrue({condition})
    """


@pytest.fixture
def box(box):
    box.commit(
        {
            **{f"{name}.py": "VALUE = 1\n" for name in ("one", "two")},
            "tests/__init__.py": "",
            "tests/test_one.py": unit_test("one", "VALUE and os.environ['MODE'] == 'ci'"),
            "tests/test_two.py": unit_test("two"),
        }
    )
    return box


def work(box, *scripts, command=CHECK, attempts=3, code=0):
    cases = " ".join(f"{n}) {script};;" for n, script in enumerate(scripts, 1))
    verify = {"command": command, "max_attempts": attempts, "quick": "impact"}
    script = f"{KEEP_MESSAGE}; case $AGISTER_TURN in {cases} esac; echo done"
    verified(box, script, verify | {"env": {"MODE": "ci"}}, env=NO_BYTECODE)
    return box.run(code=code)


def ran(box):
    return (box.notes / "ran").read_text().split()


def test_a_quick_failure_goes_back_and_only_the_full_check_passes(box):
    done = work(box, BREAK, MEND)
    assert ran(box) == ["one", "one", "one", "two"]
    first, second = done.call["attempts"]
    assert (first["run"], first["quick"]["tests"], first["quick"]["run"]["passed"]) == (
        None,
        1,
        False,
    )
    assert second["quick"]["run"]["passed"]
    assert second["run"]["passed"]
    for part in ("quick check of 1 test file failed", "test_one", "AssertionError"):
        assert part in message(box, 2)


@pytest.mark.slow
def test_an_unchanged_attempt_and_the_last_get_the_full_check_alone(box):
    done = work(box, BREAK, ":", "echo '#' >> one.py", code=1)
    assert ran(box) == ["one", "one", "two", "one", "two"]
    assert (done.error["class"], done.call["attempts"][2]["quick"]) == ("verification", None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "why"),
    [
        ("echo more >> README.md", "reaches no test"),
        ("echo '#' | tee -a one.py >> two.py", "reaches every test"),
        ("touch uv.lock", "all tests are picked"),
    ],
)
def test_with_all_tests_or_none_only_the_full_check_runs(box, change, why):
    done = work(box, change)
    assert ran(box) == ["one", "two"]
    assert why in done.call["attempts"][0]["quick"]["unused"]
    assert why in done.err


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", [CHECK, 'sh ./run "$@"'], ids=["outside the check", "no test fails"]
)
def test_a_failure_that_the_full_check_does_not_have_costs_no_turn(box, command):
    box.commit(
        {
            "live/test_live.py": unit_test("one", "False"),
            "run": "test $# = 0 || { echo FAIL Required test coverage not reached; exit 1; }",
        }
    )
    done = work(box, MEND, command=command)
    assert kinds(done.call) == ["first"]
    assert done.call["attempts"][0]["quick"]["run"]["passed"] == (command == CHECK)


@pytest.mark.slow
def test_for_a_check_that_cannot_be_read_only_its_own_failures_are_run_again(box):
    box.commit(
        {"check": f"for each in 1; do {CHECK}; done", "live/test_live.py": unit_test("one", "0")}
    )
    box.settings({"guards.yaml": {"impact": {"command": 'python3 -m unittest "$@"'}}})
    done = work(box, BREAK, "touch notes.md", MEND, command="sh check", attempts=4)
    assert ran(box) == ["one", "two", "one", "one", "one", "two"]
    assert [bool(attempt["run"]) for attempt in done.call["attempts"]] == [True, False, True]


@pytest.mark.slow
def test_a_runner_that_does_not_start_leaves_the_verdict_to_the_full_check(box):
    box.program("pytest", "echo No module named plugin; exit 1")
    done = work(box, MEND, command="pytest -q tests", attempts=2, code=1)
    first = done.call["attempts"][0]
    assert first["quick"]["unused"] == "its log shows no failing test"
    assert first["run"]["command"] == "pytest -q tests"
