"""Expressions that would take unbounded time or memory are refused, and ordinary ones are not."""

import resource
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agister.common.errors import RunError
from agister.plan.expressions.evaluate import evaluate, render
from agister.plan.expressions.parser import parse
from agister.plan.expressions.typecheck import expression_faults
from support.box import AGISTER

pytestmark = pytest.mark.slow

MIB = 1024 * 1024
NAMES = {
    "log": "A line of a Log.\n" * (MIB // 17),
    "big": "a" * (8 * MIB),
    "files": [f"src/module_{n}.py" for n in range(5000)],
    "found": [{"file": f"f{n % 50}", "line": n, "tags": ["a", "b"]} for n in range(700)],
}


def doubled(start, double, times=60):
    """`start`, with `double` of x applied to it again and again."""
    source = f"[{start}]"
    for _ in range(times):
        source = f"[{double} for x in {source}]"
    return source


SHARED, SHARED_TUPLE = doubled("1", "[x, x]"), doubled("1", "(x, x)")
ITEMS, STEPS, MEMORY = "2,000,000 items", "10,000,000 steps", "256 MiB"
DIGITS = "4,300 digits"
BLOW_UPS = {
    "flatten": ("len(sum([range(1000)] * 100000, []))", MEMORY),
    "a cube": ("[[range(1000)] * 1000] * 1000", ITEMS),
    "many ranges": ("len([range(100000) for i in range(100000)])", MEMORY),
    "ranges of long numbers": ("len([range(2**4000, 2**4000 + 99999) for i in files])", MEMORY),
    "an endless range": ("range(10 ** 100)", "100,000 items"),
    "replace": ('len(("a" * 100000).replace("a", "b" * 100000))', MEMORY),
    "replace nothing": ('len(big.replace("", log))', MEMORY),
    "join": ("len(big.join(files))", MEMORY),
    "join characters": ("len(log.join(log))", MEMORY),
    "split": ("len([big.split('a') for f in files])", MEMORY),
    "copies": ("len([big[1:] for f in files])", MEMORY),
    "doubled text": (doubled("'a'", "x + x"), "16 MiB"),
    "doubled f-string": (doubled("'a'", "f'{x}{x}'"), "100,000 characters"),
    "squares": ("[x * x for x in [x * x for x in [2 ** 4000]]]", DIGITS),
    "squares, not printed": (f"len({doubled('3', 'x * x')})", DIGITS),
    "shifts": (f"len({doubled('3', 'x << 9000')})", DIGITS),
    "a long literal": ("0x" + "f" * 9000, DIGITS),
    "a tower": ("9 ** 9 ** 9", "10,000 bits"),
    "divisions": ("len([1 for x in [7**3000] for i in range(99999) if x // 7**2000])", STEPS),
    "shared, printed": (SHARED, ITEMS),
    "shared, in an f-string": (f"f'{{{SHARED}}}'", ITEMS),
    "shared, by %": (f"'%s' % {SHARED}", ITEMS),
    "shared, compared": (f"{SHARED} == {SHARED}", ITEMS),
    "shared, ordered": (f"{SHARED} < {SHARED}", ITEMS),
    "shared, searched": (f"{SHARED} in [{SHARED}]", ITEMS),
    "shared, sorted": (f"len(sorted([{SHARED}, {SHARED}]))", ITEMS),
    "shared, the largest": (f"len(max({SHARED}, {SHARED}))", ITEMS),
    "shared, as a key": (f"len({{k: 1 for k in {SHARED_TUPLE}}})", ITEMS),
    "shared, looked up": (f"found[0][{SHARED_TUPLE}[0]]", ITEMS),
    "shared, in a map": (f"{SHARED_TUPLE}[0] in found[0]", ITEMS),
    "shared text": ("[big] * 100000", "64 MiB"),
    "a width": ("f'{1:999999999999}'", MEMORY),
    "a precision": ("f'{1.5:.{10 ** 9}f}'", MEMORY),
    "a width by %": ("'%999999999d' % 1", MEMORY),
    "a width by %*": ("'%*d' % (10 ** 9, 1)", MEMORY),
    "a width after a key": ("'%((a))999999999d' % {'(a)': 1}", MEMORY),
    "a key many times": ("('%(a)s' * 20000) % {'a': big}", MEMORY),
    "keys of one hash": ("len({i * (2 ** 61 - 1): 0 for i in range(100000)})", "one hash"),
    "rounds": ("len([1 for a in range(100000) for b in files])", "1,000,000 items"),
    "a long body": (f"len([{' + '.join(['i'] * 300)} for i in range(100000)])", STEPS),
    "searches of a list": ("len([1 for x in [range(100000)] for i in x if -1 in x])", STEPS),
    "searches of a text": ("len([1 for i in range(100000) if 'aab' in big])", STEPS),
    "case": ("len([1 for x in ['ß' + log] for i in range(100000) if x.upper()])", STEPS),
    "strip": ("big.strip('é' * 99999 + 'a')", STEPS),
    "sorts": ("len([1 for i in range(100000) if sorted(files)])", STEPS),
    "sums": ("len([sum(x) for x in [range(100000)] * 100000])", STEPS),
    "comparisons": ("len([1 for x in ['a' + big[1:]] for i in range(100000) if x == big])", STEPS),
    "merges": ("len([1 for m in [{f: 1 for f in files}] for f in files if m | m])", STEPS),
}  # fmt: skip
ORDINARY = {
    "len([f for f in files if f in files])": 5000,
    "len([f for f in files[:500] if f in log.lower()])": 0,
    "len([i for i in range(len(files)) if files[i] not in files[:i]])": 5000,
    "len([a for a in found if any(b.file == a.file and b.line < a.line for b in found)])": 650,
    "len([a for a in found if a in found])": 700,
    "len([a for a in found if a.line == max(b.line for b in found)])": 1,
    "len([a + b for a in range(999) for b in range(1000)])": 999_000,
    "len(sum([files] * 100, []))": 500_000,
    "len(sorted(line.strip().lower() for line in log.splitlines()))": MIB // 17,
    "len([f'{n}: {line}' for n in range(2) for line in log.split('\\n')])": 2 * (MIB // 17 + 1),
    "len(big.replace('a', 'bc').upper())": 16 * MIB,
    "len(', '.join(files).split())": 5000,
    "2 ** 4000 * 2 ** 4000 * 2 ** 4000": 2**12000,
    "'%s has %3d' % (files[0], 7)": "src/module_0.py has   7",
    "f'{1 / 3:.2f} {7:>{1 + 2}} {files[0]!r} {[null]}'": "0.33   7 src/module_0.py [None]",
    "{**found[0], 'line': 9} | {1: 2}": {"file": "f0", "line": 9, "tags": ["a", "b"], "1": 2},
}


@pytest.mark.parametrize("name", BLOW_UPS)
def test_a_blow_up_is_refused_with_its_limit(name):
    source, limit = BLOW_UPS[name]
    assert expression_faults(parse(source), dict.fromkeys(NAMES)) == []
    with pytest.raises(RunError, match=f"failed: .*over the limit of .*{limit}"):
        evaluate(parse(source), NAMES)


@pytest.mark.parametrize("source", ORDINARY)
def test_large_ordinary_work_is_within_the_limits(source):
    assert evaluate(parse(source), NAMES) == ORDINARY[source]


@pytest.mark.parametrize(
    "template",
    ["${big}" * 1000, ["${big}"] * 1000, ["${files}"] * 1000, ["${len(big.upper())}"] * 1000],
    ids=["one text", "shared text", "shared lists", "work"],
)
def test_the_expressions_of_one_field_share_the_limits(template):
    with pytest.raises(RunError, match="over the limit of"):
        render(template, NAMES)


def test_a_wrong_field_of_a_huge_value_is_named_without_printing_it():
    with pytest.raises(RunError, match=r"\[\[\[.*… has no field 'name'"):
        evaluate(parse(f"{SHARED}['name']"), NAMES)


@pytest.mark.parametrize("name", ["flatten", "a cube", "many ranges", "replace", "squares"])
def test_a_run_fails_in_words_within_a_gigabyte(box, name):
    source, limit = BLOW_UPS[name]
    box.settings({"workflows/w.yaml": {"steps": [{"run": "true"}], "output": f"${{{source}}}"}})
    done = subprocess.run(
        [*AGISTER, "run", "w", "-q"],
        cwd=box.repo,
        env=box.env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB)),
        check=False,
    )
    assert (done.returncode, f"over the limit of {limit}" in done.stderr) == (1, True), done.stderr


def _combined(parts):
    forms = [
        *(f"({{}} {sign} {{}})" for sign in ("+", "-", "//", "%", "|", "&", "and", "or")),
        *(f"({{}} {sign} {{}})" for sign in ("==", "!=", "<", ">=", "in", "not in")),
        *("(not {})", "(-{})", "({} * 2)", "({} < {} <= {})", "({} if {} else {})"),
        *("[{}, {}]", "[{}][0]", "[{}, 1][{}:]", "{{'k': {}}}", "len({})", "sorted({})"),
        *("min({})", "max({}, {})", "sum({})", "sum({}, [])", "any({})", "all({})"),
        *("[{} for x in {}]", "[x for x in {} if {}]", "[[x, y] for x in {} for y in {}]"),
        *("'a,b'.split({})", "'-'.join({})", "' a '.strip({})", "'aba'.replace({}, {})"),
    ]
    three = st.tuples(parts, parts, parts)
    return st.builds(lambda form, given: form.format(*given), st.sampled_from(forms), three)


LEAVES = st.sampled_from(["0", "3", "2.5", "'a'", "''", "x", "[]", "[2, 1]", "['b', 'a']", "[[1]]"])


@settings(max_examples=1500)
@given(st.recursive(LEAVES, _combined, max_leaves=9))
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_an_expression_has_the_value_that_python_gives_it(source):
    try:
        expected = eval(source, {"x": 1})
    except (TypeError, ValueError, ZeroDivisionError):
        with pytest.raises(RunError):
            evaluate(parse(source), {"x": 1})
    else:
        assert repr(evaluate(parse(source), {"x": 1})) == repr(expected)
