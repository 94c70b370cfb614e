import pytest

from support.fakes.claude_turns import WRITES, claude, result

READ, SEARCH, WRITE = "repository.read", "repository.search", "repository.write"
RUN = "process.execute"


def bind(box, runtime, **process):
    box.one_call(**process)
    box.settings({"agents/a.yaml": {"runtime": runtime, "command": ["true"]}})


def plan(box, runtime, **process):
    bind(box, runtime, **process)
    return box.cli("workflow", "show", "w", "--json").json["steps"][0]["plan"]


def mapping(box, select, **items):
    primitives = {"select": select, "items": {n: {"grants": g} for n, g in items.items()}}
    box.settings({"runtimes/own.yaml": {"adapter": "command", "primitives": primitives}})


def test_a_process_without_tools_reads_and_searches(box):
    shown = plan(box, "claude-code")
    assert shown["primitives"] == ["Read", "Glob", "Grep"]
    assert (shown["role"], shown["granted"], shown["extra"]) == ("reader", [READ, SEARCH], [])
    assert shown["enforced"]


def test_what_is_allowed_but_comes_only_with_more_is_withheld(box):
    shown = plan(box, "claude-code", workspace=WRITES, tools={"allow": [READ, RUN]})
    assert (shown["role"], shown["require"]) == ("writer", [WRITE])
    assert (shown["granted"], shown["withheld"]) == ([READ, WRITE], [RUN])
    assert "Bash" not in shown["primitives"]


def test_a_read_only_process_is_never_granted_writing_and_deny_beats_allow(box):
    tools = {"allow": [READ, WRITE, "network"]}
    shown = plan(box, "command", tools=tools, isolation={"deny": ["network"]})
    assert (shown["role"], shown["granted"]) == ("reader", [READ])
    assert (shown["withheld"], shown["enforced"]) == ([WRITE, "network"], False)


def test_select_one_takes_the_fewest_grants_and_mapping_order_on_a_tie(box):
    mapping(box, "one", big=[READ, SEARCH, RUN], b=[READ, RUN], a=[READ, SEARCH], no=[SEARCH])
    tools = {"require": [READ]}
    shown = plan(box, "own", tools=tools)
    assert (shown["primitives"], shown["extra"], shown["withheld"]) == (["b"], [RUN], [SEARCH])
    assert plan(box, "own", tools=tools, isolation={"deny": [RUN]})["primitives"] == ["a"]


def test_select_any_adds_the_smallest_primitive_that_require_needs(box):
    wide, narrow = [RUN, "network", "host.read"], [RUN, "host.read"]
    mapping(box, "any", wide=wide, narrow=narrow, read=[READ], web=["network"])
    shown = plan(box, "own", tools={"require": [RUN]})
    assert (shown["primitives"], shown["extra"]) == (["narrow", "read"], ["host.read"])


def test_a_verification_makes_a_writer(box):
    pinned = {"input": {"values": {"at": {"source": "git.revision"}}}}
    pinned["workspace"] = {"revision": "at", "clean": True}
    shown = plan(box, "codex", verify={"command": "true"}, **pinned)
    assert (shown["role"], shown["primitives"]) == ("writer", ["read-only"])


@pytest.mark.parametrize(
    ("runtime", "process", "words"),
    [
        ("claude-code", {}, "read-only"),
        ("claude-code", {"workspace": WRITES, "isolation": {"deny": ["network"]}}, "denies"),
        ("command", {"isolation": {"deny": [RUN]}}, RUN),
    ],
)
def test_a_requirement_that_cannot_be_met_safely_is_a_problem(box, runtime, process, words):
    bind(box, runtime, tools={"require": [RUN]}, **process)
    done = box.cli("check", code=64)
    assert words in done.out + done.err


def test_state_reaching_permissions_are_never_granted(box):
    box.settings({"service.yaml": {"state_reaching": ["network"]}})
    shown = plan(box, "codex", tools={"allow": [READ, "network"]})
    assert shown["withheld"] == ["network"]
    bind(box, "command", tools={"require": ["network"]})
    assert "network" in box.run(code=3).error["message"]


def test_extra_grants_warn_in_check_in_the_result_and_under_quiet(box):
    box.one_call(workspace=WRITES, tools={"require": [RUN]})
    claude(box, [result()])
    checked = box.cli("check")
    assert "Bash also grants" in checked.out + checked.err
    done = box.run("--quiet")
    (warning,) = done.call["plan"]["warnings"]
    assert "network" in done.call["plan"]["extra"]
    assert done.json["warnings"] == [f"n: {warning}"]
    assert done.err == f"warning: n: {warning}\n"
    order = [event["type"] for event in done.events()]
    assert order.index("CALL_STARTED") < order.index("WARNING") < order.index("TURN_STARTED")
