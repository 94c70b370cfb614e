"""`${...}` in a workflow of one call."""

from support.settings import assert_exactly, binding, check

SCHEMA = {"type": "object", "properties": {"items": {"type": "array"}}}


def test_expressions_keep_their_types_and_values_are_not_interpolated_again(box):
    box.one_call(
        """echo '{"items": [3, 1, 2]}'""",
        output={"schema": "s"},
        input={"params": {"pull-request": {}}},
    )
    expected = {
        "${steps.n.output.items}": [3, 1, 2],
        "all: ${sorted(steps.n.output.items)[1:]}": "all: [2, 3]",
        "${[i * 2 for i in steps['n'].output.items if i > 1]}": [6, 4],
        "${len(range(3)) if steps.n.status == 'completed' and true else null}": 3,
        "${{'a': '}'.upper()}}": {"a": "}"},
        "$${literal} ${param.pull-request}": "${literal} ${param.x}",
    }
    workflow = binding("p") | {"output": list(expected)}
    box.settings({"schemas/s.json": SCHEMA, "workflows/w.yaml": workflow})
    assert box.run("--param", "pull-request=${param.x}").output == list(expected.values())
    box.files({".agister/workflows/w.yaml": "output: ${steps.n.output.items[7]}"})
    assert box.run("--param", "pull-request=1", code=1).error["class"] == "expression"


def test_check_finds_what_an_expression_cannot_read(box):
    box.one_call(output={"schema": "s"})
    box.settings({"schemas/s.json": SCHEMA})
    wrong = ["${steps.n.output.itmes}", "${HOME}", "${open('x')}", "${1 +}", "${1", "${lambda: 1}"]
    box.files({".agister/workflows/w.yaml": {"output": wrong}})
    assert_exactly(
        check(box)["problems"],
        "w.yaml:3: output[0]: ...did you mean items?",
        "w.yaml:4: output[1]: 'HOME' is not a known name",
        "w.yaml:5: output[2]: 'open' is not a known function",
        "w.yaml:6: output[3]: ...is not a valid expression",
        "w.yaml:7: output[4]: ...has no closing brace",
        "w.yaml:8: output[5]: ...is not allowed",
    )
