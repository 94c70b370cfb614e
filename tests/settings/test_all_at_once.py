"""A field that cannot be read hides no other problem, and causes none."""

from support.settings import assert_exactly, binding, check, show


def test_an_unknown_field_hides_no_rule_between_the_others(box):
    box.one_call('touch "$NOTES/ran"')
    partial = """
        timout: 5m
        timeout: 48h
        tools: {require: [repo.read]}
        workspace: {revision: zz}
        verify: verify:nope
        input:
          values:
            a: {source: file, path: "${param.zz}", form: nope}
    """
    steps = """
        steps:
          - {node: one, run: ls, timout: 5m}
          - {node: two, run: ls, if: steps.one.output.exitcode == 0}
    """
    box.files({".agister/processes/p.yaml": partial, ".agister/workflows/s.yaml": steps})
    report = check(box)
    assert_exactly(
        report["problems"],
        "p.yaml:1: timout: unknown field",
        "p.yaml:2: timeout: is over",
        "p.yaml:3: tools.require[0]: 'repo.read' is not a permission",
        "p.yaml:4: workspace.revision: 'zz'",
        "p.yaml:8: input.values.a.path: there is no param 'zz'; declare it under input.params",
        "p.yaml:8: input.values.a.form: there is no brief 'nope'",
        "s.yaml:2: steps[0].timout: unknown field",
        "s.yaml:3: steps[1].if: ...did you mean exit_code?",
    )
    assert_exactly(report["warnings"], "p.yaml:5: verify: verifies/nope.yaml is missing")
    assert box.run(code=3).error["message"].startswith("7 settings problems refuse")
    assert not (box.notes / "ran").exists()


def test_what_depends_on_an_unreadable_field_is_not_reported(box):
    box.one_call()
    box.settings(
        {
            "processes/q.yaml": """
                prompt: p
                sesion: resumable
                verify: {command: make, max_attempts: 2, env: {A: "${param.a}${value.b}"}}
                workspace: {access: readwrite, revision: b}
                tools: {require: [repository.write]}
                input: {parms: {a: {}}, values: [b]}
            """,
            "processes/r.yaml": """
                prompt: [p]
                workspace: {revision: b}
                input: {params: {a: 5}, values: {b: {source: git.rev}}}
                env: {A: "${param.a}${value.b}"}
            """,
            "processes/takes.yaml": "prompt: p\ninput: {params: {a: {}}}",
            "workflows/q.yaml": binding("q") | {"output": "${param.a}"},
            "workflows/none.yaml": "stesp: []",
            "workflows/s.yaml": """
                steps:
                  - {nod: one, run: ls}
                  - {node: two, aks: Hello, agent: a}
                  - {node: three, ask: "${steps.one.output.stdout}", agent: a, session: two}
                  - {node: four, uses: process:takes, agent: [a], wiht: {a: 1}}
                  - {node: five, ask: Hi, agent: a, output: {shema: s}}
                  - branch: [{iff: "true", steps: [{run: ls}]}, {steps: [{run: ls}]}]
                  - just text
                  - {run: ls, stdin: "${steps.five.output.x}${steps.two.output.y}"}
            """,
        }
    )
    assert_exactly(
        check(box)["problems"],
        "q.yaml:2: sesion: ",
        "q.yaml:4: workspace.access: cannot be 'readwrite'",
        "q.yaml:6: input.parms: ",
        "q.yaml:6: input.values: must be a map",
        "r.yaml:1: prompt: must be text",
        "r.yaml:3: input.params.a: must be a map",
        "r.yaml:3: input.values.b.source: ",
        "none.yaml:1: stesp: ",
        "s.yaml:2: steps[0].nod: ",
        "s.yaml:3: steps[1].aks: ",
        "s.yaml:5: steps[3].agent: must be text",
        "s.yaml:5: steps[3].wiht: ",
        "s.yaml:6: steps[4].output.shema: ",
        "s.yaml:7: steps[5].branch[0].iff: ",
        "s.yaml:8: steps[6]: must be a map",
    )


def test_an_empty_key_changes_nothing_and_only_a_typed_null_resets(box):
    box.one_call(verify={"command": "make test"}, workspace={"access": "read-write"}, timeout=60)
    partial = "verify:\n  # timeout: 5m\nworkspace:\n  access:\nextends:\ntimeout:\n"
    box.files({".agister/processes/p.yaml": partial})
    kept = show(box, "process", "p")
    assert kept["verification"]["command"] == "make test"
    assert (kept["workspace"]["access"], kept["limits"]["timeout"]) == ("read-write", 60)
    box.files({".agister/processes/p.yaml": "verify: ~\nworkspace: null"})
    reset = show(box, "process", "p")
    assert (reset["verification"], reset["workspace"]["access"]) == (None, "read-only")
