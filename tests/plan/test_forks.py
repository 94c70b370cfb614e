"""What `check` finds in isolated groups and in `best_of`, and how it plans them."""

import pytest

from support.settings import assert_exactly, check, show

pytestmark = pytest.mark.slow

WRITER = "ask: Go., agent: a, access: read-write"


@pytest.fixture
def box(box):
    box.one_call()
    box.agent("b", "echo b")
    box.settings({"verifies/repo.yaml": "{command: 'true', max_attempts: 3}"})
    return box


def assert_problems(box, workflow, *expected):
    box.settings({"workflows/v.yaml": workflow.replace("WRITER", WRITER)})
    assert_exactly(check(box)["problems"], *(f"v.yaml:{pattern}" for pattern in expected))


def test_writers_run_together_only_in_forks_and_the_advice_works(box):
    workflow = """
        input: {params: {n: {default: 1}}}
        steps:
          - parallel: {isolate: NO, steps: [{run: ls}, {WRITER}]}
          - for_each: {isolate: NO, in: "[1]", max: "${param.n}", steps: [{WRITER}]}
          - parallel:
              isolate: NO
              steps:
                - {node: inner, parallel: {isolate: true, steps: [{WRITER}]}}
                - {node: best, best_of: {steps: [{WRITER}]}}
    """
    beside = "is a writer, which cannot run beside another step; set isolate: true in the"
    assert_problems(
        box,
        workflow.replace("NO", "false"),
        f"3: steps[0].parallel.steps[1]: step 2 {beside} parallel",
        f"4: steps[1].for_each.steps[0]: step 1 {beside} for_each",
        f"8: steps[2].parallel.steps[0]: step inner {beside} parallel",
        f"9: steps[2].parallel.steps[1]: step best {beside} parallel",
    )
    box.settings({"workflows/v.yaml": workflow.replace("NO", "true").replace("WRITER", WRITER)})
    box.cli("check")


def test_a_session_stays_in_its_own_checkout(box):
    workflow = """
        steps:
          - {node: first, WRITER}
          - parallel:
              isolate: true
              max: 1
              steps:
                - {node: left, WRITER, session: first}
                - {node: right, WRITER, session: left}
          - for_each:
              in: "[1]"
              isolate: true
              steps:
                - {node: own, WRITER, session: own}
                - {node: second, WRITER, session: own}
                - repeat: {max: 2, steps: [{node: again, WRITER, session: again}]}
          - repeat:
              max: 2
              steps: [{best_of: {steps: [{node: one, WRITER, session: one}]}}]
          - {WRITER, session: second}
          - {WRITER, session: first}
    """
    apart = "runs in another checkout, and a session cannot leave one; drop the session"
    assert_problems(
        box,
        workflow,
        f"7: steps[1].parallel.steps[0].session: node left: first {apart}",
        f"8: steps[1].parallel.steps[1].session: node right: left {apart}",
        "13: steps[2].for_each.steps[0].session: node own: names itself, but starts in a new fork",
        "18: steps[3].repeat.steps[0].best_of.steps[0].session: node one: names itself, but starts",
        f"19: steps[4].session: node 5: second {apart}",
    )


def test_each_fault_of_a_best_of_is_found_at_its_line(box):
    workflow = """
        steps:
          - node: fix
            best_of:
              steps:
                - {node: a, WRITER, on_failure: revert}
                - {node: b, ask: "${steps.a.output}", agent: a}
              count: 33
              max: ${[2]}
              verify: {command: make, max_attempts: 2, instruction: Fix it.}
              judge: c
              task: ${param.brief}
          - {run: ls, if: steps.fix.output.winner == "c"}
          - {run: ls, if: 'any(t.verdict == "lost" for t in steps.fix.output.tries)'}
          - {run: ls, stdin: "${steps.fix.output.output.stdout}"}
          - {uses: verify:repo, agent: a}
          - best_of: {steps: [{WRITER}], count: 0, max: "2", verify: repo}
    """
    assert_problems(
        box,
        workflow,
        "5: steps[0].best_of.steps[0].on_failure: is of no use on a try",
        "6: steps[0].best_of.steps[1].ask: there is no earlier step 'a'",
        "6: steps[0].best_of.steps[1]: step b cannot write",
        "7: steps[0].best_of.count: makes 66 tries, over the limit of 64",
        "8: steps[0].best_of.max: must give a number, but gives a list",
        "9: steps[0].best_of.verify.max_attempts: is of no use here",
        "9: steps[0].best_of.verify.instruction: is of no use here",
        "10: steps[0].best_of.judge: there is no agent 'c'",
        "11: steps[0].best_of.task: there is no param 'brief'",
        "12: steps[1].if: steps.fix.output.winner is never 'c'",
        "13: steps[2].if: t.verdict is never 'lost'",
        "14: steps[3].stdin: steps.fix.output.output is text and has no field 'stdout'",
        "15: steps[4].agent: is not a field of a step that runs a verification",
        "16: steps[5].best_of.count: cannot be 0",
        "16: steps[5].best_of.max: must be a whole number",
        "16: steps[5].best_of.verify: 'repo' names no verify document",
    )


BEST = f"""
    input: {{params: {{n: {{default: 1}}}}}}
    steps:
      - {{node: paid, ask: Go., agent: a}}
      - node: fix
        best_of:
          steps: [{{node: one, {WRITER}}}, {{node: two, {WRITER}}}]
          count: param.n
          verify: verify:repo
          judge: b
"""


def test_show_describes_the_tries_their_check_and_their_judge(box):
    box.settings({"workflows/w.yaml": BEST})

    _, step = show(box, "workflow", "w")["steps"]

    assert (step["kind"], step["count"], step["verify"]) == ("best_of", "${param.n}", "true")
    assert (step["judge"]["agent"], step["judge"]["plan"]["role"]) == ("b", "reader")
    assert [each["node"] for each in step["steps"]] == ["one", "two"]


@pytest.mark.parametrize("count", ["0", "33", "two"])
def test_a_count_that_cannot_serve_is_refused_before_any_step(box, count):
    box.settings({"workflows/w.yaml": BEST})

    done = box.run("--param", f"n={count}", code=3)

    assert done.error["message"] == (
        f'the count of step fix, `param.n`, is "{count}"; give a whole number from 1 to 32'
    )
    assert done.calls == {}
