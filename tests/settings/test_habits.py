"""Habits from other tools, and pasted spaces, get an error whose fix works."""

import pytest

from support.settings import assert_exactly, check, said

START = "input: {params: {task: {}}}\nsteps:\n  - {node: a, run: x}\n  - "
# A step as it is written, what its one problem says, and the step once that is followed.
STEPS = [
    ("{id: b, run: x}\n  - {approve: '${steps.b.status}'}", "write node in", "{node: b, run: x}"),
    ("{name: Run it, run: x}", "write description in", "{description: Run it, run: x}"),
    ("{id: b, node: b, run: x}", "remove it, or merge it into node", "{node: b, run: x}"),
    ("{prompt: Hi, agent: claude}", "write ask in", "{ask: Hi, agent: claude}"),
    ("{ask: Hi, provider: claude}", "write agent: <name>", "{ask: Hi, agent: claude}"),
    ("{run: x, needs: [a]}", "steps run in the order written", "{run: x}"),
    ("{command: x}", "write run in", "{run: x}"),
    ("{run: x, timeout-minutes: 5}", "as timeout: 10m", "{run: x, timeout: 10m}"),
    ("{run: x, continue-on-error: true}", "on_failure: continue", "{run: x, on_failure: continue}"),
    ("{uses: actions/checkout@v4}", "only GitHub runs those", "{run: x}"),
    (
        "{ask: Hi, agent: claude, output: {type: object}}",
        "put the JSON Schema under schema",
        "{ask: Hi, agent: claude, output: {schema: {type: object}}}",
    ),
    ("approve: Do ${{ inputs.task }}", "write ${param.task}, or $${{", "approve: ${param.task}"),
    ("approve: ${{ github.sha }}", "$${{ for the text itself", "approve: $${{ github.sha }}"),
    ("approve: ${inputs.task}", "write param in", "approve: ${param.task}"),
    ("approve: ${steps.a.outputs}", "write output in", "approve: ${steps.a.output}"),
    (
        "run: x\n    if: ${{ needs.a.outputs.stdout == 'a && b' && !false }}",
        "write steps.a.output.stdout == 'a && b' and not false",
        "run: x\n    if: steps.a.output.stdout == 'a && b' and not false",
    ),
    (
        "run: echo ${{ inputs.task }}",
        'env: {NAME: "${param.task}"}',
        '{run: echo "$NAME", env: {NAME: "${param.task}"}}',
    ),
    ("{run: x, if: always()}", "on_failure: continue", "{run: x}"),
]
PASTED = [
    "{ask: Hi, agent: claude\xa0}",
    "{ask: Hi,\xa0agent: claude}",
    "run:\xa0x",
    "{run: x, if: 1\xa0== 1}",
    "{run: x, timeout: 5m, check: false\xa0}",
    "ask:\xa0|\n      one\n      two\n      three\n    agent: claude",
    "{ask: Hi, agent: claude, output: {schema: {type:\xa0object}}}",
    "{ask: Hi, agent: claude, output: {schema: {enum: [a,\xa0b]}}}",
]


def save(box, steps):
    box.settings(
        {f"workflows/w{n}.yaml": f"{START}{step}\n".encode() for n, step in enumerate(steps)}
    )


def problems_of(report, number):
    return [line for line in said(report["problems"]) if line.startswith(f"w{number}.yaml:")]


def test_a_habit_is_one_problem_that_names_what_to_write(box):
    save(box, [written for written, _, _ in STEPS])
    report = check(box)
    for number, (written, fix, _) in enumerate(STEPS):
        (problem,) = problems_of(report, number)
        assert fix in problem, written
    assert report["unknown"] == 0  # so nobody is told to upgrade
    save(box, [mended for _, _, mended in STEPS])
    assert check(box, code=0)["warnings"] == []


def test_a_pasted_space_is_named(box):
    save(box, PASTED)
    report = check(box)
    for number, written in enumerate(PASTED):
        assert any("non-breaking" in line for line in problems_of(report, number)), written
    save(box, [written.replace("\xa0", " ") for written in PASTED])
    check(box, code=0)


def test_what_may_be_meant_as_text_only_warns(box):
    steps = [
        "approve: Do {{ task }}, not {{ other }}",
        "run: make\xa0test",
        "run: grep '${{ inputs.x }}' ci.yml",
        "approve: ${param.task}\xa0",
        """run: echo "10\xa0km" 'a\xa0b' # c\xa0d""",
        """approve: '10\xa0km ${{"a": 1}}'""",
    ]
    save(box, steps)
    assert_exactly(
        check(box, code=0)["warnings"],
        "w0.yaml:4: ...{{ task }} is not filled in; write ${param.task}",
        "w1.yaml:4: ...non-breaking",
        "w2.yaml:4: ...is never interpolated",
        "w3.yaml:4: ...non-breaking",
    )


@pytest.mark.parametrize("field", ["jobs", "nodes"])
def test_a_workflow_from_another_tool_is_told_its_fields(box, field):
    box.settings({"workflows/w.yaml": f"on: push\ninputs: {{a: b}}\n{field}: {{a: {{run: x}}}}\n"})
    assert_exactly(
        check(box)["problems"],
        "w.yaml:1: on: unknown field; remove it",
        "w.yaml:2: inputs: unknown field; write input: {params:",
        f"w.yaml:3: {field}: unknown field; write steps",
    )
