"""What makes a miss, what does not, and the reason that is given."""

import json

from support.replay.reuse import again, ask, calls_made, misses, process, uses, workflow

SCHEMA = {"type": "object", "properties": {"a": {}, "b": {}}}
JSON = {"prompt": "DO h={}", "output": {"format": "json", "schema": "s"}}


def settings(box, v):
    """Version `v` of each part. Every step is a reader that stands alone."""
    text = {"params": {"x": {}}, "values": {"x": {"source": "param"}}}
    described = {"params": {"x": {"default": "x", "description": v}}}
    order = dict(sorted(SCHEMA["properties"].items(), reverse=v == "two"))
    files = [
        process("prompt", v),
        process("guided", guidance=["guide"]),
        process("skilled", skills=["skill"]),
        process("shaped", **JSON),
        process("own", env={"A": v}, input={"instruction": v}),
        process("derived", extends="process:base"),
        process("base", timeout=len(v) * 60 + ord(v[0])),
        process("given", input=text),
        process("filed", input={"values": {"task": {"source": "file", "path": "task.md"}}}),
        process("told", "Do as task.md says."),
        process("cosmetic", description=v, input=described),
        process("verified", verify="verify:check"),
    ]
    box.settings({name: file for group in files for name, file in group.items()})
    box.settings(
        {
            "prompts/guide.md": v,
            "skills/skill/SKILL.md": f"---\nname: skill\ndescription: A skill.\n---\n{v}\n",
            "schemas/s.json": SCHEMA | {"properties": order},
            "verifies/check.yaml": {"command": f"true {v}"},
            "agents/b.toml": f'runtime = "command"\ncommand = ["cat"]\nmodel = "{v}"\n',
            "agents/c.yaml": f"# {v}\ndescription: {v}\nruntime: command\ncommand: [cat]\n",
        }
    )
    box.files({"task.md": v, ".agister/tool.sh": f"echo {v}"})
    names = "prompt guided skilled shaped own derived filed told cosmetic verified".split()  # noqa: SIM905
    workflow(
        box,
        {"node": "tool", "run": "sh .agister/tool.sh"},
        *map(uses, names),
        uses("given", **{"with": {"x": v}}),
        ask("model", agent="b"),
        ask("noted", agent="c", description=v),
        ask("asked", v),
        ask("follows", session="asked"),
        ask(v),
        ask("always", reuse=False),
        description=v,
    )


def test_each_part_of_the_key_misses_with_its_reason_and_nothing_else_does(box):
    settings(box, "one")
    box.run()
    settings(box, "two")
    done = again(box)
    assert misses(done) == {
        "tool": ".agister/tool.sh changed",
        "prompt": "prompts/prompt.md changed",
        "guided": "prompts/guide.md changed",
        "skilled": "skills/skill/SKILL.md changed",
        "shaped": "schemas/s.json changed",
        "own": "processes/own.yaml, its instruction, its env changed",
        "derived": "processes/derived.yaml changed",
        "filed": "input task changed",
        "told": "task.md changed",
        "verified": "verifies/check.yaml changed",
        "given": "input x changed",
        "model": "agents/b.toml changed",
        "asked": "its prompt changed",
        "follows": "the session that it continues changed",
        "two": "the earlier run has no such call",
        "always": "it has reuse: false",
    }
    assert "[prompt] not reused: prompts/prompt.md changed" in done.err
    assert [step for step, call in done.calls.items() if call["reused_from"]] == [
        "cosmetic",
        "noted",
    ]


def test_params_are_inherited_unless_given_and_a_default_is_todays(box):
    def with_default(value):
        params = {"a": {}, "b": {}, "c": {"default": value}}
        workflow(box, *(ask(n, f"DO h='${{param.{n}}}'") for n in "abc"), input={"params": params})

    with_default("old")
    box.run("--text", "a=" + "long " * 1000, "--param", "b=1")
    calls_made(box)
    with_default("new")
    done = again(box, "--param", "b=2")
    assert calls_made(box) == ["b", "c"]
    assert [call["result"]["output"].split()[0] for call in done.calls.values()] == [
        "long",
        "2",
        "new",
    ]


def test_a_command_is_taken_only_until_some_step_really_runs(box):
    noted = 'echo "$AGISTER_STEP" >> "$NOTES/calls"; echo \'{"n": 1}\''
    early, late = ({"node": node, "run": noted, "format": "json"} for node in ("early", "late"))
    workflow(box, early, ask("mid", reuse=False), late, output="${steps.early.output.json.n}")
    box.run()
    calls_made(box)
    done = again(box)
    assert (calls_made(box), done.output, done.json["reuse"]["commands"]) == (["mid", "late"], 1, 1)
    assert misses(done)["late"] == "a command is reused only until some step really runs"


def test_a_damaged_earlier_run_gives_misses(box):
    workflow(box, ask("forged"), ask("cut"), ask("sound"))
    first = box.run()
    record = first.record
    record["calls"][0]["result"]["output"] = "forged"
    (first.folder / record["calls"][1]["turns"][0]["message"]["path"]).write_text("cut")
    (first.folder / "record.json").write_text(json.dumps(record))
    done = again(box)
    assert list(misses(done)) == ["forged", "cut"]
    assert "damaged" in misses(done)["forged"]
    assert "is not as its run recorded it" in misses(done)["cut"]
    assert done.calls["forged"]["result"]["output"] == first.output
