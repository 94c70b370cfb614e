"""What `check` and `workflow show` say of sandboxes."""

import pytest

SHELL = {"require": ["process.execute"]}


def steps_of(box):
    return box.cli("workflow", "show", "w", "--json").json["steps"]


def test_check_names_each_bad_entry(box):
    bad = {
        "read": ["~", "../up", "src/*.py", str(box.home / "runs")],
        "write": [".git/hooks", "/"],
        "domains": ["https://example.com/x", "example.com:0"],
        "env": ["A=1"],
        "memory": "lots",
        "pids": 0,
    }
    box.settings({"workflows/w.yaml": {"steps": [{"run": "true", "sandbox": bad}]}})

    done = box.cli("check", code=None)

    assert done.code != 0
    for field, value in bad.items():
        names = [f"{field}[{i}]" for i in range(len(value))] if isinstance(value, list) else [field]
        assert all(f"sandbox.{name}" in done.out + done.err for name in names), field


def test_no_layer_or_step_turns_off_the_services_sandbox(box):
    own = {"domains": ["b.example"], "memory": "2G"}
    steps = [{"run": "true", "sandbox": False}, {"run": "true", "sandbox": own}]
    box.settings(
        {
            "service.yaml": {"sandbox": {"domains": ["a.example"], "memory": "1G"}},
            "workflows/w.yaml": {"steps": steps},
        }
    )
    box.files({".agister/service.yaml": {"sandbox": False}})

    first, second = (step["sandbox"] for step in steps_of(box))

    assert first["domains"] == ["a.example"]
    assert (second["domains"], second["memory"]) == (["a.example", "b.example"], 1 << 30)
    assert "on; domains a.example" in box.cli("workflow", "show", "w").out


@pytest.mark.parametrize("runtime", ["claude-code", "codex", "command"])
def test_a_sandboxed_reader_has_a_shell_and_no_more(box, runtime):
    ask = {"ask": "Why?", "agent": "a", "tools": SHELL, "sandbox": True}
    agent = {"runtime": runtime, "command": ["true"]}
    box.settings({"agents/a.yaml": agent, "workflows/w.yaml": {"steps": [ask]}})

    plan = steps_of(box)[0]["plan"]

    assert (plan["enforced"], plan["role"]) == (True, "reader")
    assert "process.execute" in plan["granted"]
    assert not [name for name in plan["granted"] if name.endswith("write") or name == "network"]
    assert not {"Edit", "WebFetch", "workspace-write"} & {*plan["primitives"]}


def test_what_runs_a_sandboxed_writers_code_is_confined_or_warned_of(box):
    box.agent("a", "true")
    writer = {"ask": "Do.", "agent": "a", "access": "read-write", "sandbox": {"env": ["A_KEY"]}}
    steps = [
        {"best_of": {"steps": [writer], "verify": {"command": "true"}}},
        {"uses": "verify:v"},
        {"node": "bare", "run": "true"},
        {"node": "meant", "run": "true", "sandbox": False},
    ]
    box.settings({"verifies/v.yaml": {"command": "true"}, "workflows/w.yaml": {"steps": steps}})

    best, check, bare, _ = steps_of(box)
    done = box.cli("check")

    assert best["verify_sandbox"]["env"] == check["sandbox"]["env"] == ["A_KEY"]
    assert bare["sandbox"] is None
    assert "step bare runs outside the sandbox" in done.out + done.err
    assert "step meant" not in done.out + done.err


def test_check_refuses_to_write_git_through_a_link(box):
    (box.root / "link").symlink_to(box.repo / ".git")
    box.one_call(sandbox={"write": [str(box.root / "link/hooks")]})

    refused = box.cli("check", code=64)

    assert "leads into .git" in refused.out + refused.err
