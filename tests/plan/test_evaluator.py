"""The expression language at run time."""

import re

import pytest

from agister.common.errors import RunError
from agister.plan.expressions.evaluate import evaluate, holds, render
from agister.plan.expressions.parser import parse
from agister.plan.expressions.typecheck import expression_faults

NAMES = {
    "r": {"items": [{"n": 2, "tag": "b"}, {"n": 1, "tag": "a"}], "keys": "k", "none": None},
    "item": " A,b ",
    "many": [str(n) for n in range(20_000)],
    "long": "x" * 200_000,
}
VALUES = {
    "[len(r.items), min(3, 2), max([1, 5]), sum(i.n for i in r.items)]": [2, 2, 5, 3],
    "[any(i.n > 1 for i in r.items), all(i.n > 1 for i in r.items)]": [True, False],
    "[sorted(i.tag for i in r.items), sorted([1, 2], reverse=true)]": [["a", "b"], [2, 1]],
    "range(1, 6, 2)": [1, 3, 5],
    "[true, false, null, r.none == null, r.none is null]": [True, False, None, True, True],
    "r.keys + r['items'][-1].tag": "ka",
    "{i.tag: i.n for i in r.items if i.n != 3}": {"b": 2, "a": 1},
    "[a * b for a in [1, 2] for b in range(a + 1) if b]": [1, 2, 4],
    "[[item for item in range(2)], item]": [[0, 1], " A,b "],
    "[[y + x for y in range(x)] for x in (1, 2)]": [[1], [2, 3]],
    "[a - b for a, b in [[3, 1]]]": [2],
    "[key for key in r if key != 'items']": ["keys", "none"],
    "'+'.join(item.strip().lower().split(',')).replace('a', 'c').upper()": "C+B",
    "[item.startswith(' '), item.endswith('b'), 'a\\nb'.splitlines()]": [True, False, ["a", "b"]],
    "f'{r.items[0].n}: {7 // 2} {7 % 2} {2 ** 3} {1 / 2}'": "2: 3 1 8 0.5",
    "r.none and r.none.x or 'else'": "else",
    "'yes' if 'keys' in r and not 1 < 0 < 2 else r.nope": "yes",
    "len([x for x in many if len(many) > 0 and x.endswith('0')])": 2000,
    "len(long + long)": 400_000,
}
FAILURES = {
    "r.itmes": "did you mean items?",
    "[i.m for i in r.items]": "there is no field 'm'",
    "r.none.x": "null has no field 'x'",
    "r.items[0].n < '3'": "not supported between",
    "r.keys + 1": 'r.keys = "k"',
    "sum(i.tag for i in r.items)": "unsupported operand",
    "r.items[5]": "out of range",
    "1 / 0": "division by zero",
    "1e308 * 10": "is not JSON",
    "[a for a, b in [[1]]]": "does not fit",
    "range(10 ** 9)": "over the limit",
    "999999 ** 999999": "too large",
    "'a' * 10 ** 9": "over the limit of 100,000 items or characters",
}
OUTSIDE_THE_LANGUAGE = [
    "item.__class__",
    "r.__class__",
    "len.__self__",
    "item.strip.__self__",
    "item.format(r)",
    "r.items.append(1)",
    "r.values()",
    "__import__('os')",
    "open('x')",
    "list(r)",
    "(lambda: 1)()",
    "(x := 1)",
    "len",
    "b'bytes'",
]


@pytest.mark.parametrize("source", VALUES)
def test_an_expression_passes_the_check_and_gives_its_value(source):
    assert expression_faults(parse(source), dict.fromkeys(NAMES)) == []
    assert evaluate(parse(source), NAMES) == VALUES[source]


@pytest.mark.parametrize("source", FAILURES)
def test_a_failure_shows_the_expression_and_the_cause(source):
    with pytest.raises(RunError, match=re.escape(FAILURES[source])) as raised:
        evaluate(parse(source), NAMES)
    assert raised.value.kind == "expression"
    assert f"`{source}`" in str(raised.value)


@pytest.mark.parametrize("source", OUTSIDE_THE_LANGUAGE)
def test_nothing_but_json_and_the_listed_functions_is_within_reach(source):
    with pytest.raises(RunError):
        evaluate(parse(source), NAMES)


def test_a_condition_must_give_a_boolean():
    assert holds(parse("${r.keys == 'k'}"), NAMES) is True
    with pytest.raises(RunError, match="must give true or false, but gave null"):
        holds(parse("r.none"), NAMES)


def test_a_template_keeps_the_type_of_a_lone_expression_and_writes_others_as_text():
    template = {"a": ["${r.items[1]}", "${1 < 2}", "${r.none}", 7], "b": "$${x} ${[1]}${r.keys}$"}
    filled = {"a": [{"n": 1, "tag": "a"}, True, None, 7], "b": "${x} [1]k$"}
    assert render(template, NAMES) == filled
