"""A condition that can never hold, or is no condition, is found before anything is spent."""

import pytest

from support.settings import assert_exactly, check

ITEM = {"properties": {"severity": {"enum": ["major", "minor"]}, "line": {"type": "integer"}}}
SCHEMA = {
    "$defs": {"item": ITEM},
    "type": "object",
    "properties": {
        "verdict": {"type": ["string", "null"], "enum": ["approve", "reject", None]},
        "items": {"type": "array", "items": {"$ref": "#/$defs/item"}},
        "ok": {"type": "boolean"},
        "either": {"type": ["string", "integer"]},
        "extra": {"type": "object", "properties": {}, "additionalProperties": {}},
    },
}
EARLIER = [
    {"node": "r", "uses": "process:p", "agent": "a"},
    {"node": "loop", "repeat": {"max": 2, "steps": [{"node": "c", "run": "ls"}]}},
    {"node": "gate", "approve": "Go on?"},
    {"node": "both", "parallel": {"steps": [{"run": "ls"}, {"run": "ls"}]}},
    {"run": "ls"},
]
WRONG = {
    'steps.r.output.verdict == "aprove"': "is never 'aprove'; did you mean approve?",
    '"Approve" != steps.r.output.verdict': "did you mean approve?",
    'steps.r.output.verdict in ["approve", "rejected"]': "did you mean reject?",
    'any(i.severity == "Major" for i in steps.r.output.items)': "did you mean major?",
    '"mjor" in [i.severity for i in steps.r.output.items]': "did you mean major?",
    'steps.r.status == "complete"': "did you mean completed?",
    'steps.both.output[0].status == "fail"': "did you mean failed?",
    'steps.loop.output.stopped == "exhausted"': "use one of max, until",
    'steps.gate.output.decision == "approve"': "did you mean approved?",
    'steps.r.output.ok == "true"': "leave out the quotes",
    'steps.r.output == "approve"': "compare one of its fields",
    "steps.loop.output.last.c.stdout == 0": "put the value in quotes",
    "steps.r.output.items": "is a list; compare it, as in len(steps.r.output.items) > 0",
    "len(steps.r.output.items)": "is a number",
    "steps.r.output.ok and steps.r.output.verdict": "is text",
    "steps.r.output.items and steps.r.output.ok": "is a list",
    "steps.r.output.verdict == approve": 'text goes in quotes, as "approve"',
    '${steps.r.output.verdict} == "approve"': "with no ${ } around its parts",
    'steps.both.output[0].error.class == "timeout"': 'write ["class"]',
    'steps[5].status == "failed"': "give the name in quotes",
}
RIGHT = [
    "${steps.r.output.ok}",
    "true",
    "not steps.r.output.items",
    "steps.r.output.verdict == null or steps.r.output.verdict.upper() == 'APPROVE'",
    "'app' in steps.r.output.verdict and steps.r.output.verdict[:3] == 'app'",
    "(steps.r.output and steps.r.output.ok) or false",
    "steps.r.output.either in (1, 'one') and steps.r.output.extra.anything",
    "steps.loop.output.last.c.json.ok",
    "steps['5'].status in ('completed', 'skipped', 'failed', 'interrupted', 'refused')",
    "steps.gate.output.decision == 'rejected' if steps.r.output.ok else false",
    "any(e.error != null and e.error['class'] == 'timeout' for e in steps.both.output)",
    "0 < max([i.line for i in steps.r.output.items], default=0) <= 1.5",
    "steps.loop.output.last.c.stdout.startswith('ok')",
]


@pytest.fixture
def reviewing(box):
    box.one_call('touch "$NOTES/ran"', output={"schema": "s"})
    box.settings({"schemas/s.json": SCHEMA})
    return box


def test_check_finds_each_wrong_condition_and_no_right_one(reviewing):
    tried = [{"run": "ls", "if": condition} for condition in (*WRONG, *RIGHT)]
    until = {"repeat": {"max": 2, "until": "steps.r.output.items", "steps": [{"run": "ls"}]}}
    arm = {"branch": [{"if": "steps.r.status == 'ok'", "steps": [{"run": "ls"}]}]}
    reviewing.settings({"workflows/v.yaml": {"steps": [*EARLIER, *tried, until, arm]}})
    assert_exactly(
        check(reviewing)["problems"],
        *(
            f"v.yaml:...steps[{n}].if: ...{expected}"
            for n, expected in enumerate(WRONG.values(), 5)
        ),
        "v.yaml:...repeat.until: a condition must give true or false",
        "v.yaml:...branch[0].if: steps.r.status is never 'ok'",
    )


@pytest.mark.parametrize(
    ("rule", "expected"),
    [('output.verdict == "aprove"', "did you mean approve?"), ("output.items", "is a list")],
)
def test_a_wrong_fail_if_is_refused_before_the_call(reviewing, rule, expected):
    assert expected in reviewing.run("--fail-if", rule, code=3).error["message"]
    assert not (reviewing.notes / "ran").exists()
