"""Seeded properties of composition, the YAML walker and the brief parser."""

import json
from functools import reduce
from pathlib import Path

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agister.settings import briefs
from agister.settings.files import parse
from agister.settings.formats.brief import Brief, Part
from agister.settings.formats.kinds import TYPES
from agister.settings.merge import compose
from agister.settings.parse.convert import Converter, fields_of
from agister.settings.parse.nodes import SettingsFile
from agister.settings.problems import UnreadableSettings

quick = settings(max_examples=40)
scalars = st.none() | st.booleans() | st.integers(-99, 99) | st.text("ab :#-'\"é日", max_size=5)


def maps(keys):
    values = st.recursive(
        scalars,
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=6,
    )
    return st.dictionaries(keys, values, max_size=4)


documents = maps(st.sampled_from("abc"))


def read(text, layer="home"):
    return parse(SettingsFile(layer, f"{layer}.yaml", text.encode()), [])


def read_all(layers):
    return [read(json.dumps(layer, ensure_ascii=False), str(n)) for n, layer in enumerate(layers)]


def given_at(document, keys):
    for key in keys:
        if not isinstance(document, dict) or key not in document:
            return []
        document = document[key]
    return [document]


@quick
@given(st.lists(documents, min_size=1, max_size=4))
def test_each_composed_leaf_is_from_the_nearest_layer_that_gives_it(layers):
    composed = reduce(compose, read_all(layers))
    for name, leaf in composed.leaves():
        giving = [(n, v) for n, one in enumerate(layers) for v in given_at(one, name.split("."))]
        assert (int(leaf.source.layer), leaf.plain()) == giving[-1]


@quick
@given(documents, documents)
def test_a_partial_sets_all_that_it_gives_and_nothing_else(farther, nearer):
    far, near = read_all([farther, nearer])
    composed = compose(far, near).plain()
    changed = [name.split(".") for name, leaf in near.leaves()]
    for keys in changed:
        if given_at(nearer, keys) != [{}]:
            assert given_at(composed, keys) == given_at(nearer, keys)
    for keys in (name.split(".") for name, _ in far.leaves()):
        if not any(keys[: len(other)] == other[: len(keys)] for other in changed):
            assert given_at(composed, keys) == given_at(farther, keys)
    assert compose(compose(far, near), near).plain() == composed


@quick
@given(documents, st.booleans())
def test_the_walker_reads_what_yaml_wrote_with_its_aliases(document, flow):
    twice = {"first": document, "again": document}
    assert read(yaml.safe_dump(twice, default_flow_style=flow, allow_unicode=True)).plain() == twice


@quick
@given(documents)
def test_each_field_knows_the_line_of_its_key(document):
    text = yaml.safe_dump(document)
    for name, leaf in read(text).leaves():
        assert text.split("\n")[leaf.line - 1].lstrip().startswith(f"{name[-1]}:")


PIECES = [
    *"\n\t[]{},'\"|>?#!%\\a1",
    ": ",
    "- ",
    "  ",
    "&x ",
    "*x",
    "<<: ",
    "---\n",
    "\x85",
    "\u2028",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_a_map_or_a_problem_with_a_line_and_a_fix(text):
    try:
        outcome = read(text).value
    except UnreadableSettings as error:
        outcome = error.problem
    assert isinstance(outcome, dict) or (outcome.line >= 1 and outcome.fix)


FIELDS = sorted(
    {name for kind in TYPES.values() for name in fields_of(kind)} | {"values", "source"}
)


@quick
@given(maps(st.sampled_from(FIELDS)))
def test_any_map_is_typed_and_each_field_that_is_left_out_has_a_problem(document):
    for kind in TYPES.values():
        typer = Converter()
        value = typer.convert(read(json.dumps(document, ensure_ascii=False)), kind)
        assert isinstance(value, kind)
        assert set(typer.lost.values()) == set(typer.problems)


prose = st.sampled_from(
    ["text", "### Deeper", "```\n## A\n```", "~~~~\n~~~\n# B\n~~~~", "    ## A"]
)
bodies = st.lists(prose, min_size=1, max_size=3).map("\n".join)
parts = st.lists(st.tuples(st.sampled_from(["## A", "## B", "## É"]), bodies), max_size=4)


@quick
@given(parts, st.sampled_from(["\n", " \n", "\r\n"]))
def test_a_brief_has_its_form_exactly_when_each_required_part_is_there_once(written, newline):
    text = "".join(f"{heading}\n{body}\n" for heading, body in written)
    found = [(s.heading, s.body) for s in briefs.sections(text) if s.heading != "### Deeper"]
    assert found == [(heading, body.strip()) for heading, body in written]
    form = Brief(parts=[Part(heading="## A", required=True), Part(heading="## É", required=True)])
    headings = [heading for heading, _ in written]
    faults = briefs.faults(text.replace("\n", newline), form, Path())
    assert len(faults) == sum(headings.count(part.heading) != 1 for part in form.parts)
