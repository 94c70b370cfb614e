"""Parallel, for_each, branch, repeat and `if`."""

from support.steps import statuses, told, walk

# Each waits until the other has started, so they can only end if they really run together.
MEET = 'touch "$NOTES/$ME"; until test -e "$NOTES/$OTHER"; do sleep 0.01; done'
OUTLAST = 'until grep -q "STEP_ENDED.*$1" "$AGISTER_HOME"/runs/*/events.jsonl; do sleep 0.01; done'
ALONE = 'mkdir "$NOTES/turn" && sleep 0.02 && rmdir "$NOTES/turn"'


def test_parallel_steps_run_together_and_reach_the_next_call_in_declared_order(box):
    box.one_call("cat", input={"values": {"all": {"source": "workflow.collection"}}})
    box.program("meet", MEET)
    box.program("outlast", OUTLAST)
    box.program("alone", ALONE)
    done = walk(
        box,
        """
        timeout: 60s
        steps:
          - node: both
            parallel:
              require: any
              steps:
                - node: last
                  run: meet; outlast both/first; echo LAST
                  env: {ME: a, OTHER: b}
                - {node: first, run: meet; echo FIRST; exit 1, env: {ME: b, OTHER: a}}
                - {node: unwanted, if: "false", run: exit 1}
          - {node: join, uses: process:p, agent: a}
          - parallel: {max: 1, steps: [{run: alone}, {run: alone}, {run: alone}]}
          - for_each:
              in: "[['c', 'd'], ['d', 'c']]"
              max: 2
              steps: [{run: meet, env: {ME: "${item[0]}", OTHER: "${item[1]}"}}]
          - for_each: {in: range(3), steps: [{run: alone}]}
        output: ${steps.both.output}
        """,
    )

    assert [(e["node"], e["status"]) for e in done.output] == [
        ("last", "completed"),
        ("first", "failed"),
        ("unwanted", "skipped"),
    ]
    assert done.output[0].keys() == {"node", "status", "output", "error"}
    assert list(done.calls)[:2] == ["both/first", "both/last"]
    message = done.calls["join"]["result"]["output"]
    assert message.index("LAST") < message.index("FIRST")
    (warning,) = done.json["warnings"]
    assert warning.startswith("both/first: did not complete")


def test_require_decides_whether_a_group_fails_and_nothing_starts_in_vain(box):
    done = walk(
        box,
        """
        steps:
          - node: all
            on_failure: continue
            parallel: {max: 1, steps: [{run: "true"}, {run: exit 1}, {run: "true"}]}
          - node: none
            on_failure: continue
            parallel: {require: any, steps: [{run: exit 1}, {run: exit 2}]}
          - node: some
            for_each:
              in: "[1, 0]"
              require: any
              steps: [{run: exit $N, env: {N: "${item}"}}, {run: echo second}]
          - node: each
            for_each: {in: "[0, 5, 0]", steps: [{node: exit, run: exit $N, env: {N: "${item}"}}]}
        """,
        code=1,
    )

    steps = statuses(done)
    assert [steps[name] for name in ("all", "none", "some")] == ["failed", "failed", "completed"]
    assert {"all/3", "some/1/2", "each/3/exit"}.isdisjoint(steps)
    assert steps["some/2/2"] == "completed"
    assert (done.error["class"], done.error["step"]) == ("command", "each/2/exit")
    assert [e["status"] for e in done.output] == ["completed", "failed", "skipped"]


def test_for_each_sees_its_item_and_number_and_takes_only_a_list_within_the_limit(box):
    done = walk(
        box,
        """
        input: {params: {text: {default: "a,b"}, rows: {default: [{id: x}, {id: y}]}}}
        steps:
          - node: each
            for_each:
              in: ${param.rows}
              steps:
                - node: say
                  run: cat
                  stdin: ${loop.number}${item.id}${loop.previous.say and loop.previous.say.stdout}
                - {if: "false", run: exit 1}
          - {node: empty, for_each: {in: "[]", require: any, steps: [{run: exit 1}]}}
          - node: wrong
            parallel:
              require: any
              steps:
                - {node: text, for_each: {in: param.text, steps: [{run: exit 1}]}}
                - {node: many, for_each: {in: range(10001), steps: [{run: exit 1}]}}
                - {run: "true"}
        output:
          words: ${[[e.node, e.item.id, e.output.stdout] for e in steps.each.output]}
          empty: ${steps.empty.output}
          errors: ${[e.error for e in steps.wrong.output if e.error]}
        """,
    )

    first, second = done.output["words"]
    assert first[:2] == ["1", "x"]
    assert second == ["2", "y", "2y" + first[2]]
    assert done.output["empty"] == []
    text, many = done.output["errors"]
    assert text == {
        "class": "expression",
        "message": '`param.text` must give a list, but gave "a,b"',
    }
    assert "10,001 items, over the limit of 10,000" in many["message"]
    assert told(done, "ITEM_STARTED", "number", "item") == [
        ("each", 1, {"id": "x"}),
        ("each", 2, {"id": "y"}),
    ]


def test_the_first_true_arm_runs_and_each_condition_is_recorded_with_its_values(box):
    done = walk(
        box,
        """
        input: {params: {size: {default: 2}}}
        steps:
          - node: pick
            branch:
              - {if: param.size > 5, steps: [{node: big, run: echo big}]}
              - {if: param.size > 1, steps: [{node: some, run: echo some}, {if: "false", run: x}]}
              - {if: param.size > 0, steps: [{node: any, run: echo any}]}
          - {node: neither, branch: [{if: "false", steps: [{run: exit 1}]}]}
          - {node: other, branch: [{if: "false", steps: [{run: exit 1}]}, {steps: [{run: "true"}]}]}
          - {node: unwanted, if: steps.neither.output != null, run: exit 1}
          - node: last
            if: ${steps.unwanted.status == "skipped" and steps.unwanted.output == null}
            run: cat
            stdin: ${steps.pick.output.stdout}
          - {if: "false", run: exit 1}
        """,
    )

    assert done.output["stdout"] == "some\n"
    assert list(done.calls) == ["pick/some", "other/1", "last"]
    assert told(done, "BRANCH_TAKEN", "arm") == [("pick", 2), ("neither", None), ("other", 2)]
    conditions = told(done, "CONDITION_EVALUATED", "values", "result")
    assert conditions[:2] == [("pick", {"param.size": 2}, False), ("pick", {"param.size": 2}, True)]
    assert ("unwanted", {"steps.neither.output": None}, False) in conditions
    assert "[unwanted] skipped" in done.err


def test_a_repeat_tests_until_before_max_and_says_why_it_stopped(box):
    done = walk(
        box,
        """
        steps:
          - node: grow
            repeat:
              max: 3
              until: steps.add.output.stdout == "xxx"
              steps:
                - node: add
                  run: cat
                  stdin: "${loop.previous.add.stdout if loop.number > 1 else ''}x"
                - {node: once, if: loop.previous.add == null, run: "true"}
          - {node: early, repeat: {max: 9, until: "true", steps: [{run: "true"}]}}
          - {node: counted, repeat: {max: 2, steps: [{run: "true"}]}}
          - node: lenient
            repeat: {max: 1, until: "false", on_exhausted: continue, steps: [{run: "true"}]}
          - {node: broken, on_failure: continue, repeat: {max: 2, steps: [{run: exit 1}]}}
          - node: typo
            on_failure: continue
            repeat:
              max: 2
              until: steps.data.output.json.dnoe
              steps: [{node: data, run: 'echo ''{"done": true}''', format: json}]
          - {node: report, run: cat, stdin: "${steps.grow.output}", format: json}
          - {node: endless, repeat: {max: 2, until: 1 > 2, steps: [{run: "true"}]}}
        """,
        code=1,
    )

    assert told(done, "LOOP_STOPPED", "passes", "stopped") == [
        ("grow", 3, "until"),
        ("early", 1, "until"),
        ("counted", 2, "max"),
        ("lenient", 1, "max"),
        ("broken", 1, "failed"),
        ("typo", 1, "failed"),
        ("endless", 2, "max"),
    ]
    assert told(done, "PASS_STARTED", "number")[:3] == [("grow", 1), ("grow", 2), ("grow", 3)]
    grown = done.calls["report"]["result"]["output"]["json"]
    assert (grown["passes"], grown["stopped"]) == (3, "until")
    assert (grown["last"]["add"]["stdout"], grown["last"]["once"]) == ("xxx", None)
    assert statuses(done)["grow/1/once"] == "completed"
    assert (done.error["class"], done.error["step"]) == ("exhausted", "endless")
    assert "`1 > 2` was still false after 2 passes" in done.error["message"]


def test_an_expression_that_fails_fails_its_step_and_shows_what_it_read(box):
    box.one_call(input={"params": {"x": {}}})
    done = walk(
        box,
        """
        steps:
          - {node: data, run: 'echo ''{"ready": [1], "count": 0}''', format: json}
          - node: wrong
            parallel:
              require: any
              steps:
                - {if: steps.data.output.json.redy, run: "true"}
                - {if: steps.data.output.json.ready, run: "true"}
                - {run: cat, stdin: "${1 / steps.data.output.json.count}"}
                - {uses: process:p, agent: a, with: {x: "${steps.data.output.json.ready[3]}"}}
                - {run: "true"}
        output: ${steps.data.output.json.total}
        """,
        code=1,
    )

    errors = {step: e for step, e in told(done, "STEP_ENDED", "error") if e}
    assert {step: e["class"] for step, e in errors.items()} == {
        f"wrong/{number}": "expression" for number in (1, 2, 3, 4)
    }
    assert "did you mean ready?" in errors["wrong/1"]["message"]
    assert "must give true or false, but gave [1]" in errors["wrong/2"]["message"]
    assert "`1 / steps.data.output.json.count`" in errors["wrong/3"]["message"]
    assert "steps.data.output.json.count = 0" in errors["wrong/3"]["message"]
    assert "steps.data.output.json.ready = [1]" in errors["wrong/4"]["message"]
    assert done.error["class"] == "expression"
    assert done.error["message"].startswith("the output of w: `steps.data.output.json.total`")


def test_a_loop_that_only_skips_still_meets_its_timeout(box):
    inner = {"repeat": {"max": 10_000, "steps": [{"if": "false", "run": "true"}]}}
    outer = {"repeat": {"max": 10_000, "steps": [inner]}}

    done = walk(box, {"timeout": "50ms", "steps": [outer]}, code=2)

    assert done.error["class"] == "timeout"
