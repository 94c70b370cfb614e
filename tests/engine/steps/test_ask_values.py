"""An ask's own values and inline schema, and the warning about a workflow's stale diff."""

import pytest

from support.settings import assert_exactly, check
from support.steps import walk

DIFF = {"diff": {"source": "git.diff"}}
KEEPS_MESSAGE = """
    name=$(echo "$AGISTER_STEP" | tr / .); cat > "$NOTES/$name"
    test -e "$NOTES/fail-$name" && exit 1; echo ok
"""


def writes(node, command):
    return {"node": node, "run": command, "access": "read-write"}


def asks(node, prompt="Review.", **fields):
    return {"node": node, "ask": prompt, "agent": "a", **fields}


def made(done):
    calls = (call for call in done.record["calls"] if call["kind"] == "call")
    return [call["step"] for call in calls if not call["reused_from"]]


@pytest.mark.slow
def test_each_pass_gets_the_diff_as_it_is_then_and_so_do_reuse_and_resume(box):
    box.agent("a", KEEPS_MESSAGE)
    box.agent("w", 'echo "line $AGISTER_STEP" >> new.txt; echo done')
    passes = [
        asks("write", "Write.", agent="w", access="read-write"),
        asks("placed", "${value.diff}", values=DIFF),  # it hides the workflow's empty one
        asks("attached", "Pass ${loop.number}", values=DIFF),
    ]
    workflow = {"input": {"values": DIFF}, "steps": [{"node": "l", "repeat": {"max": 2}}]}
    workflow["steps"][0]["repeat"]["steps"] = passes
    (box.notes / "fail-l.2.attached").touch()
    failed = walk(box, workflow, code=1)
    for node in ("placed", "attached"):
        first, second = box.note(f"l.1.{node}"), box.note(f"l.2.{node}")
        assert (first.count("+line l/1/write"), "l/2/write" in first) == (1, False)
        assert second.count("+line l/2/write") == 1
    assert '<input name="diff">' in box.note("l.1.attached")
    assert [each["name"] for each in failed.calls["l/1/placed"]["inputs"]] == ["diff", "prompt"]

    (box.notes / "fail-l.2.attached").unlink()
    box.files({"by_hand.txt": "mine\n"})
    box.cli("runs", "resume", failed.id, "--allow-dirty")
    assert "+mine" in box.note("l.2.attached")

    box.git("clean", "-fq")
    whole = box.run()
    assert made(box.run("--reuse", whole.id)) == []  # though the disk is a pass ahead of l/1
    passes[2]["ask"] = "Again"
    assert made(walk(box, workflow, "--reuse", whole.id, "--rewind")) == [
        "l/1/attached",
        "l/2/attached",
    ]
    assert "l/2/write" not in box.note("l.1.attached")


@pytest.mark.slow
def test_values_see_their_own_fork_and_the_names_of_the_workflow(box):
    box.agent("a", KEEPS_MESSAGE)
    values = {
        "text": {"source": "file", "path": "${item}.txt"},
        "files": {"source": "git.changed_files", "base": "${value.start}"},
        "topic": {"source": "param"},
    }
    each = [
        writes("write", 'echo "of $N" > "$N.txt"') | {"env": {"N": "${item}"}},
        asks("read", "Files: ${value.files}", values=values),
    ]
    group = {"in": "['x', 'y']", "max": 2, "isolate": True, "steps": each}
    inputs = {"params": {"topic": {}}, "values": {"start": {"source": "git.revision"}}}
    joins = asks("join", values={"all": {"source": "workflow.collection"}})
    steps = [{"node": "e", "for_each": group}, joins]
    walk(box, {"input": inputs, "steps": steps}, "--param", "topic=tabs")
    for number, name in enumerate("xy", 1):
        message = box.note(f"e.{number}.read")
        assert f'Files: ["{name}.txt"]' in message
        assert f'<input name="text">\nof {name}\n' in message
        assert '<input name="topic">\ntabs\n' in message
    assert '"item": "y"' in box.note("join")


@pytest.mark.slow
def test_an_inline_schema_is_enforced_and_is_part_of_the_key(box):
    box.agent("a", """grep -q 'cannot be used' && echo '{"n": 2}' || echo '{"n": "two"}'""")
    schema = {"properties": {"n": {"type": "integer"}, "m": {}}, "required": ["n"]}
    workflow = {"steps": [asks("s", output={"schema": schema})], "output": "${steps.s.output.n}"}
    done = walk(box, workflow)
    assert (done.output, len(done.call["turns"])) == (2, 2)
    assert made(box.run("--reuse", "last")) == []
    schema["properties"] = dict(reversed(schema["properties"].items()))  # the agent reads it so
    assert made(walk(box, workflow, "--reuse", "last")) == ["s"]


def test_check_finds_the_mistakes_in_values_and_schemas(box):
    box.agent("a", "true")
    workflow = """
        steps:
          - {node: a, ask: x, agent: a, values: {prompt: {source: git.diff}, p: {source: param}}}
          - {node: b, ask: "${value.p}", agent: a, values: {c: {source: workflow.collection}}}
          - {ask: x, agent: a, values: {f: {source: file, path: "${steps.z.output}"}}}
          - {run: x, values: {d: {source: git.diff}}}
          - {ask: x, agent: a, output: {schema: {verdict: string}}}
          - {ask: x, agent: a, output: {schema: '{"type": "object"}'}}
          - {ask: x, agent: a, output: {schema: {type: [string, null]}}}
          - {ask: x, agent: a, output: {schema: {properties: {n: int}}}}
          - ask: x
            agent: a
            output:
              schema:
                properties:
                  ok: {type: bool}
          - {node: c, ask: x, agent: a, output: {schema: {properties: {ok: {type: boolean}}}}}
          - {run: x, if: steps.c.output.okay}
    """
    box.settings({"workflows/w.yaml": workflow})
    assert_exactly(
        check(box)["problems"],
        "w.yaml:2: steps[0].values.prompt: ...rename the value",
        "w.yaml:2: steps[0].values.p.name: there is no param 'p'",
        "w.yaml:3: steps[1].ask: there is no value 'p'",
        "w.yaml:3: steps[1].values: ...runs only as a join",
        "w.yaml:4: steps[2].values.f.path: there is no earlier step 'z'",
        "w.yaml:5: steps[3].values: is not a field of a step with run",
        "w.yaml:6: ...any answer would fit it...properties: {verdict: {type: string}}",
        "w.yaml:7: ...is a schema written as text",
        'w.yaml:8: ...write "null" in quotes',
        "w.yaml:9: ...write {type: integer}",
        "w.yaml:15: steps[8].output.schema.properties.ok.type: ...did you mean boolean?",
        "w.yaml:17: ...has no field 'okay'; did you mean ok?",
    )


def test_check_warns_only_where_the_workflows_diff_may_follow_a_writer(box):
    box.agent("a", "true")
    workflow = """
        input: {values: {diff: {source: git.diff}, old: {source: git.diff, head: HEAD}}}
        steps:
          - {ask: "${value.diff}", agent: a}
          - branch:
              - {if: "true", steps: [{ask: "${value.diff}", agent: a}]}
              - steps:
                  - parallel:
                      isolate: true
                      steps: [{node: w, run: x, access: read-write}, {approve: "${value.diff}"}]
          - node: late
            ask: "${value.diff} ${value.old}"
            agent: a
          - {ask: "${value.diff}", agent: a, values: {diff: {source: git.diff}}}
        output: ${len(value["diff"])}
    """
    loop = """
        input: {values: {diff: {source: git.changed_files, base: main}}}
        steps:
          - repeat:
              max: 2
              steps: [{run: x, stdin: "${value.diff}"}, {node: w, run: x, access: read-write}]
    """
    box.settings({"workflows/w.yaml": workflow, "workflows/loop.yaml": loop})
    assert_exactly(
        check(box, code=0)["warnings"],
        "w.yaml:11: steps[2].ask: ...step w changes; ...values: {diff: {source: git.diff}}",
        "w.yaml:14: output: value.diff is taken when the workflow starts",
        "loop.yaml:5: steps[0].repeat.steps[0].stdin: ...git.changed_files}}, with the same fields",
    )


def test_check_refuses_an_inline_schema_that_would_not_do_what_it_says(box):
    box.agent("a", "true")
    workflow = """
        steps:
          - {ask: x, agent: a, output: {schema: {type: object, requried: [n]}}}
          - {ask: x, agent: a, output: {schema: {items: {description: yes, or why not}}}}
          - {ask: x, agent: a, output: {schema: {enum: ["${param.x}"]}}}
          - {ask: x, agent: a, output: {schema: {properties: {n: {type: string, enum: [1]}}}}}
          - {ask: x, agent: a, output: {schema: {properties: {own: {default: {a: 1}, x-b: 2}}}}}
          - {ask: x, agent: a, output: {schema: {type: object, discriminator: {}, example: 1}}}
          - {ask: x, agent: a, output: {schema: {type: string, nullable: true}}}
    """
    box.settings({"workflows/w.yaml": workflow})
    assert_exactly(
        check(box)["problems"],
        "w.yaml:2: ...would be ignored...did you mean required?",
        "w.yaml:3: ...quote text that holds a comma",
        "w.yaml:4: ...is never interpolated",
        "w.yaml:5: ...no answer would fit",
        'w.yaml:8: ...type: [string, "null"]',
    )
