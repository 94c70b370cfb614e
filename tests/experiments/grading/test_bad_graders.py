"""A grader that could not tell attempts apart is refused, and each fix that is named works."""

import pytest

from agister.common.errors import AgisterError


def refusal(task):
    with pytest.raises(AgisterError) as raised:
        task.admit()
    return str(raised.value)


def test_a_grader_that_passes_on_the_base_is_refused_with_its_log(new_task):
    message = refusal(new_task({}, "seq 100", outputs=["report"]))
    assert message.startswith("task t: the grader passes on the untouched base")
    assert "| 100\n" in message
    assert "| 50\n" not in message
    assert "write JUnit XML to $AGISTER_JUNIT" in refusal(new_task({}, "true", tests=["a"]))
    task = new_task({"app.sh": ""}, ". ./app.sh", checks={"done": "test -e done"})
    assert "`grader.tests`" in task.admit()[0]


@pytest.mark.slow
def test_a_grader_that_cannot_start_is_refused(new_task):
    for command, fields, words in [
        ("no-such-tool", {}, "no-such-tool is not installed"),
        ("sh check.sh", {"hidden": {"check.sh": "echo; no-such-tool"}}, "no-such-tool: not found"),
        ("sh check.sh", {"text": {"brief": "Make check.sh pass"}}, "add it to `grader.files`"),
        ("./check.sh", {"hidden": {"check.sh": "false"}}, "check.sh is not executable"),
        ("sh hello.sh", {}, "list it under `outputs`"),
        ("false", {"checks": {"lint": "no-linter ."}}, "the check lint `no-linter .` cannot start"),
        ("sh check.sh", {"hidden": {"check.sh": "if true; then"}}, "cannot start"),
        ("python3 t.py", {"hidden": {"t.py": "def ("}}, "t.py has a syntax error"),
        ("false", {"setup": "echo no network; false"}, "no network"),
    ]:
        message = refusal(new_task({}, command, **fields))
        assert words in message
        assert "agister-grading-" not in message


@pytest.mark.slow
def test_a_program_that_the_task_is_to_write_may_be_missing(new_task):
    for command, fields in [
        ("sh hello.sh", {"outputs": ["hello.sh"]}),
        ("./hello", {"text": {"brief": "Write the program hello."}}),
        ("./hello | grep -q hi", {}),
        ("sh check.sh", {"hidden": {"check.sh": "./hello"}}),
    ]:
        new_task({}, command, **fields).admit()


def test_a_solution_must_pass_and_is_tried_once(box, new_task):
    def task(**fields):
        command = 'echo >> "$NOTES/tries"; grep -q new setup.cfg'
        return new_task({"setup.cfg": "old"}, command, solution={"setup.cfg": "new"}, **fields)

    message = refusal(task())
    assert "does not pass: the grader exited with code 1" in message
    assert "`grader.keep` what it needs of the files put back (setup.cfg)" in message
    kept = task(keep=["setup.cfg"])
    kept.admit()
    kept.admit()
    assert (box.notes / "tries").read_text() == "\n" * 4
