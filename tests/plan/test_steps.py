"""What `check` finds in a workflow's steps, and what it lets pass."""

import pytest

from support.settings import assert_exactly, check, install_examples, show


@pytest.fixture
def box(box):
    box.one_call()
    box.agent("b", "echo b")
    box.settings(
        {
            "processes/writer.yaml": "prompt: p\nworkspace: {access: read-write}",
            "processes/judge.yaml": """
                prompt: p
                input: {values: {r: {source: workflow.collection}}}
            """,
            "schemas/s.json": {"type": "object", "properties": {"items": {"type": "array"}}},
            "workflows/writes.yaml": "steps: [{uses: process:writer, agent: a}]",
            "workflows/deeper.yaml": "steps: [{branch: [{steps: [{uses: workflow:writes}]}]}]",
            "workflows/takes.yaml": """
                input: {params: {x: {}}}
                steps: [{node: n, ask: "${param.x}", agent: a, output: {schema: s}}]
            """,
        }
    )
    return box


def assert_problems(box, workflow, *expected):
    box.settings({"workflows/v.yaml": workflow})
    assert_exactly(check(box)["problems"], *(f"v.yaml:{pattern}" for pattern in expected))


def test_an_expression_reads_only_what_exists_by_then(box):
    workflow = """
        input: {params: {brief: {}}}
        steps:
          - {node: a-b, ask: "${param.breif} ${steps.later.output}", agent: a}
          - {node: later, uses: workflow:takes, with: {x: "${steps.a-b.output}"}}
          - {run: ls, env: {A: "${steps.later.output.itmes}"}, stdin: "${item}"}
          - parallel:
              steps:
                - {node: left, run: ls}
                - {approve: "${steps.left.output}"}
          - repeat:
              max: 2
              until: steps.nope.status == "failed"
              steps: [{node: in, run: ls, stdin: "${loop.previous.out}"}]
          - for_each: {in: steps.later.output, steps: [{run: ls}]}
          - for_each: {in: "[1]", max: 2, steps: [{run: ls, stdin: "${loop.previous}"}]}
        output: ${steps.left.output}
    """
    assert_problems(
        box,
        workflow,
        "3: steps[0].ask: there is no param 'breif'; did you mean brief?",
        "3: steps[0].ask: there is no earlier step 'later'",
        "4: steps[1].with.x: there is no earlier step 'a'; write steps[\"a-b\"]",
        "5: steps[2].env.A: steps.later.output has no field 'itmes'; did you mean items?",
        "5: steps[2].stdin: 'item' is not a known name",
        "9: steps[3].parallel.steps[1].approve: there is no earlier step 'left'",
        "12: steps[4].repeat.until: there is no step 'nope'",
        "13: steps[4].repeat.steps[0].stdin: there is no step in the loop 'out'",
        "14: steps[5].for_each.in: must give a list, but gives a map",
        "15: steps[6].for_each.steps[0].stdin: loop has no field 'previous'",
        "16: output: there is no earlier step 'left'",
    )


def test_each_step_has_the_form_of_its_kind(box):
    workflow = """
        steps:
          - repeat: {steps: [{run: "echo ${param.x}"}]}
          - repeat: {max: 10001, steps: []}
          - for_each: {in: [x for x in range(3)], steps: [{run: " "}]}
          - {uses: workflow:takes, agent: a, with: {x: [i for i in range(3)], y: 1}}
          - {run: ls, agent: a, with: {}}
          - {run: ls, ask: Hello}
          - {node: idle}
          - {node: Idle, approve: Go, access: read-write}
          - {node: a/b, ask: Hello}
          - branch: [{steps: [{run: ls}]}, {if: "true", steps: [{uses: workflow:takes}]}]
          - {uses: workflow:take}
          - {ask: Hi, agent: a, timeout: 25h, tools: {require: [repository.write]}}
          - {uses: process:judge, agent: a}
        output: [x for x in steps.idle.output]
    """
    assert_problems(
        box,
        workflow,
        "2: steps[0].repeat.max: is required; add max",
        "2: steps[0].repeat.steps[0].run: is never interpolated...by env or stdin",
        "3: steps[1].repeat.max: is over the limit of 10,000 passes",
        "3: steps[1].repeat.steps: is empty",
        "4: steps[2].for_each.in: is an expression, but YAML took it for a list",
        "4: steps[2].for_each.steps[0].run: is empty",
        "5: steps[3].agent: is not a field of a child workflow",
        "5: steps[3].with.x: YAML read this expression as a list",
        "5: steps[3].with: ...workflow:takes has no param 'y'",
        "6: steps[4].agent: is not a field of a step with run",
        "6: steps[4].with: is not a field of a step with run",
        "7: steps[5]: the step has both run and ask",
        "8: steps[6]: the step does not say what to do",
        "9: steps[7].node: another step here is named Idle",
        "9: steps[7].access: is not a field of a step with approve",
        "10: steps[8].node: 'a/b' cannot name a step",
        "10: steps[8].agent: ...names no agent",
        "11: steps[9].branch[0]: has no if",
        "11: steps[9].branch[1].steps[0].uses: ...requires the param 'x'",
        "12: steps[10].uses: there is no workflow 'take'; did you mean takes?",
        "13: steps[11].timeout: is over",
        "13: steps[11].tools.require: ...set access: read-write",
        "14: steps[12].uses: ...just after a parallel step",
        "15: output: YAML read this expression as a list",
    )


def test_steps_that_run_together_neither_write_nor_share_a_session(box):
    workflow = """
        steps:
          - {node: first, ask: Hi, agent: a}
          - parallel:
              steps:
                - {uses: workflow:deeper}
                - {run: ls, access: read-write}
                - {ask: Hi, agent: a, verify: {command: make}}
                - {node: x, ask: Hi, agent: a, session: first}
                - {node: y, ask: Hi, agent: a, session: first}
                - {uses: process:absent, agent: a}
          - for_each:
              in: range(3)
              max: 2
              steps:
                - {uses: process:writer, agent: a}
                - {ask: Hi, agent: a, session: first}
          - {node: fresh, uses: process:p, agent: a}
          - {ask: Hi, agent: a, session: fresh}
          - {ask: Hi, agent: b, session: first}
          - {node: me, ask: Hi, agent: a, session: me}
          - {ask: Hi, agent: a, session: frist}
    """
    assert_problems(
        box,
        workflow,
        *(f"{5 + n}: steps[1].parallel.steps[{n}]: ...is a writer" for n in range(3)),
        "9: steps[1].parallel.steps[4]: steps x and y run together in one session",
        "10: steps[1].parallel.steps[5].uses: there is no process 'absent'",
        "15: steps[2].for_each.steps[0]: ...is a writer",
        "16: steps[2].for_each.steps[1]: ...cannot share a session",
        "18: steps[4].session: ...process:p is fresh-only",
        "19: steps[5].session: ...bind both to one agent",
        "20: steps[6].session: ...names itself",
        "21: steps[7].session: ...did you mean first?",
    )


def test_valid_steps_raise_no_alarm(box):
    workflow = """
        input: {params: {from: {default: 1}, pull-request: {default: 2}}}
        steps:
          - {node: ls, run: 'for item in *; do echo "${item} ${HOME:-x} ${value}"; done'}
          - parallel: {max: 1, steps: [{uses: workflow:writes}, {uses: workflow:deeper}]}
          - {uses: process:judge, agent: a}
          - parallel: {steps: [{uses: workflow:writes}]}
          - for_each:
              in: ${steps.ls.output.lines}
              steps:
                - {node: me, ask: "${item.upper()} ${loop.previous.me}", agent: a, session: me}
                - {run: ls, access: read-write, on_failure: revert, reuse: false}
          - for_each:
              in: range(2)
              max: 2
              steps: [{node: own, ask: Hi, agent: a}, {ask: Again, agent: a, session: own}]
          - node: pick
            branch:
              - {if: 'param["from"] == 1', steps: [{node: x, run: ls}]}
              - {steps: [{node: x, uses: workflow:takes, with: {x: [for you, "$${x}"]}}]}
          - {run: true, stdin: "${param.pull-request} ${param.from} ${steps.pick.output.items}"}
    """
    box.settings({"workflows/v.yaml": workflow})
    assert check(box, code=0)["warnings"] == []


def test_a_review_loop_of_children_sessions_and_comprehensions_loads(box):
    install_examples(box)
    workflow = """
        input:
          params: {brief: {}}
          values: {base: {source: git.revision, rev: HEAD}}
        steps:
          - {node: implement, uses: process:implement, agent: claude, with: {brief: "${param.brief}"}}
          - node: fix
            repeat:
              max: 3
              until: steps.review.output.verdict == "approve"
              steps:
                - {node: review, uses: workflow:code_review, with: {base: "${value.base}", goal: "${param.brief}"}}
                - node: revise
                  if: steps.review.output.verdict != "approve" and loop.number < 3
                  uses: process:revise
                  agent: claude
                  session: implement
                  with: {findings: "${[i for i in steps.review.output.items if i.ruling == 'fix']}"}
        output: ${steps.fix.output.last.review}
    """  # noqa: E501
    box.settings({"workflows/v.yaml": workflow, "verifies/repo.yaml": "command: make"})
    shown = show(box, "workflow", "v")
    assert shown["refusals"] == []
    assert shown["steps"][1]["steps"][1]["session"] == "implement"


def test_a_list_expression_too_deep_to_check_is_a_problem(box):
    step = {"for_each": {"in": "+".join(["[1]"] * 900), "steps": [{"run": "true"}]}}
    box.settings({"workflows/deep.yaml": {"steps": [step]}})
    assert "nested too deeply" in box.cli("check", code=64).out


def test_an_expression_in_a_verification_is_refused_unless_the_shell_may_pass_it_on(box):
    workflow = """
        steps:
          - for_each:
              in: "[1]"
              steps:
                - ask: Go
                  agent: a
                  verify:
                    command: COMMAND
    """
    problem = "8: steps[0].for_each.steps[0].verify.command: is never interpolated...by env"
    for command in ("test -f ${item.path}", 'echo "${loop.number}"'):
        assert_problems(box, workflow.replace("COMMAND", command), problem)
    box.settings({"workflows/v.yaml": workflow.replace("COMMAND", "node -e '`${item.path}`'")})
    assert_exactly(check(box, code=0)["warnings"], f"v.yaml:{problem}")
