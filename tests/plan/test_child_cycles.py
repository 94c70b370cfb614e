"""Graphs of child workflows: cycles, depth and size. A blow-up here would never end."""

from support.settings import assert_exactly, check


def using(*names):
    return {"steps": [{"uses": f"workflow:{name}"} for name in names] or [{"run": "true"}]}


def test_a_cycle_is_reported_in_each_workflow_that_is_part_of_it(box):
    looped = {"steps": [{"repeat": {"max": 1, **using("a")}}]}
    graph = {"a": using("b"), "b": using("c", "leaf"), "c": looped, "me": using("me")}
    graph |= {"above": using("b"), "leaf": using()}
    box.settings({f"workflows/{name}.yaml": steps for name, steps in graph.items()})
    assert_exactly(
        check(box)["problems"],
        "a.yaml:4: steps[0].uses: ...cycle of workflows (a > b > c > a)",
        "b.yaml:4: steps[0].uses: ...(b > c > a > b)",
        "c.yaml:8: steps[0].repeat.steps[0].uses: ...(c > a > b > c)",
        "me.yaml:4: steps[0].uses: ...(me > me)",
    )
    assert "cycle" in box.run(workflow="above", code=3).error["message"]


def test_only_what_is_nested_past_the_limit_is_refused(box):
    box.settings({f"workflows/w{n:03}.yaml": using(f"w{n + 1:03}") for n in range(300)})
    box.settings({"workflows/w300.yaml": using()})
    problems = check(box)["problems"]
    assert_exactly(problems, "w268.yaml:3: steps[0]: is nested past the limit of 32")
    assert problems[0]["refuses"] == [f"workflow:w{n:03}" for n in range(269)]


def test_children_that_are_shared_at_every_level_are_planned_and_shown_once(box):
    for level in range(30):
        below = using(f"a{level + 1}", f"b{level + 1}") if level < 29 else using()
        box.settings({f"workflows/a{level}.yaml": below, f"workflows/b{level}.yaml": below})
    assert len(box.cli("check", "--tree").out.splitlines()) < 400
    assert box.cli("workflow", "show", "a0").out.count("(as above)") == 56


def test_thousands_of_steps_are_checked(box):
    box.one_call()
    steps = [{"node": "s0", "ask": "Go", "agent": "a"}]
    for n in range(1, 5000):
        ask = f"${{steps.s{n - 1}.output}}"
        steps.append({"node": f"s{n}", "ask": ask, "agent": "a", "session": "s0"})
    box.settings({"workflows/long.yaml": {"steps": steps, "output": "${steps.s4999.output.x}"}})
    assert_exactly(check(box)["problems"], "long.yaml:...output: steps.s4999.output is text")
