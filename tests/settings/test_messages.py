"""Messages that name the real cause, and say it once."""

from support.settings import assert_exactly, binding, check


def test_common_slips_get_their_own_fix(box):
    box.one_call()
    box.settings(
        {
            "processes/q.yaml": 'prompt: p\nskills: [y]\nenv: {P: "${PATH}", C: ~}',
            "skills/y/skill.md": "A skill.",
            "workflows/v.yaml": "call: {uses: process:p, agent: a, with: {x: 1}}",
        }
    )
    report = check(box)
    assert_exactly(
        report["problems"],
        "q.yaml:2: skills[0]: there is no skill 'y'; rename ...skill.md to SKILL.md; letter case",
        "q.yaml:3: env.P: ...environment variables are not expanded...write $${PATH}",
        "q.yaml:3: env.C: must be text, but is empty",
        "v.yaml:1: call.with: ...declare it under input.params of process:p",
    )
    assert_exactly(report["warnings"], "y:0: -: is ignored: it has no SKILL.md; ...letter case")
    assert report["unknown"] == 0


def test_an_unknown_runtime_lists_those_of_this_version(box):
    box.settings({"agents/a.yaml": "runtime: opencodex"})
    assert_exactly(check(box)["problems"], "a.yaml:1: runtime: ...this version has: ...codex, comm")


def test_a_blocked_fallback_says_whose_it_is(box):
    box.one_call()
    box.agent("b", "echo b", fallback="a")
    box.settings({"workflows/w.yaml": binding("p", "b")})
    box.files({".agister/blocks.yaml": 'blocks: [{ref: "agent:a", reason: Costly}]'})
    message = box.run(code=3).error["message"]
    assert "blocked (Costly), and agent:a is the fallback of agent:b; set fallback: null" in message
    box.files({".agister/agents/b.yaml": "fallback: null"})
    assert box.run().output.strip() == "b"


def test_check_says_a_shared_warning_once_and_its_json_keeps_each_binding(box):
    box.one_call(workspace={"access": "read-write"}, tools={"require": ["process.execute"]})
    box.settings({"agents/claude.yaml": "runtime: claude-code"})
    box.settings({"processes/q.yaml": "prompt: p\ntools: {allow: [process.execute]}"})
    for name, process in {"one": "p", "two": "p", "three": "q", "four": "q"}.items():
        box.settings({f"workflows/{name}.yaml": binding(process, "claude")})
    text, report = box.cli("check").out, check(box, code=0)
    assert text.count("Bash also grants") == text.count("note: withheld process.execute\n") == 1
    assert "also: two.yaml:5 (node n)" in text
    assert "on agent:claude, in four, three" in text
    assert_exactly(report["warnings"], "one.yaml:...Bash", "two.yaml:...Bash")
    assert [found["workflow"] for found in report["withheld"]] == ["four", "three"]
