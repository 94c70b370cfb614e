"""The rules, against a second statement of them in whole numbers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agister.engine.council import tallies
from agister.record.council import Challenge, Claim, Task, Vote

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
NAMES = list("abcdefghi")


def answers(*words):
    """One for each who counts (None is silence), and some from those who do not."""
    word = st.sampled_from(words)
    return st.tuples(st.lists(word | st.none(), max_size=9), st.lists(word, max_size=3))


def by_name(inside, outside):
    counted = {name: word for name, word in zip(NAMES, inside, strict=False) if word}
    return counted | {f"other{n}": word for n, word in enumerate(outside)}


def status(inside, outside=(), challenges=(), conceded=False):
    raised = [Challenge(id="x", member="a", text="No.", open=is_open) for is_open in challenges]
    stances = by_name(inside, outside)
    claim = Claim(
        id="c", member="a", text="T", stances=stances, challenges=raised, conceded=conceded
    )
    return tallies.claim_status(claim, NAMES[: len(inside)])


@seeded
@given(answers("endorse", "oppose", "abstain", "yes"), st.lists(st.booleans(), max_size=2))
def test_a_claims_status_follows_the_count_of_all_debaters(said, challenges):
    inside, outside = said
    expected = "contested"
    if inside and 3 * inside.count("endorse") >= 2 * len(inside) and True not in challenges:
        expected = "agreed"
    if 2 * inside.count("oppose") > len(inside):
        expected = "rejected"
    assert status(inside, outside, challenges) == expected
    assert status(inside, outside, challenges, conceded=True) == "rejected"


@pytest.mark.parametrize(("size", "agree", "reject"), [(2, 2, 2), (3, 2, 2), (4, 3, 3), (9, 6, 5)])
def test_the_thresholds_are_exact(size, agree, reject):
    def of(word, count, **more):
        return status([word] * count + [None] * (size - count), **more)

    assert (of("endorse", agree), of("endorse", agree - 1)) == ("agreed", "contested")
    assert (of("oppose", reject), of("oppose", reject - 1)) == ("rejected", "contested")
    assert of("endorse", size, challenges=[False, True]) == "contested"


@seeded
@given(answers("sign", "sign", "amend", "block", "absent", "SIGN"), st.integers(1, 2))
def test_signed_needs_a_strict_majority_and_no_block(said, repeats):
    inside, outside = said
    votes = [Vote(member=name, vote=word) for name, word in by_name(inside, outside).items()]
    votes, voters = votes * repeats, NAMES[: len(inside)]
    majority = inside.count("sign") >= len(inside) // 2 + 1
    assert tallies.has_majority(votes, voters) == majority
    assert tallies.is_signed(votes, voters) == (majority and "block" not in inside)


@pytest.mark.parametrize(
    ("words", "majority", "signed"),
    [
        ("sign absent", False, False),
        ("sign sign amend", True, True),
        ("sign sign block", True, False),
    ],
)
def test_a_tie_or_one_block_leaves_a_text_unsigned(words, majority, signed):
    cast = by_name(words.split(), [])
    votes = [Vote(member=name, vote=word) for name, word in cast.items()]
    assert (tallies.has_majority(votes, cast), tallies.is_signed(votes, cast)) == (majority, signed)


def task(id, *depends_on, assignee="a", title="Do it"):
    return Task(id=id, title=title, assignee=assignee, depends_on=list(depends_on))


@pytest.mark.parametrize(
    ("tasks", "fault"),
    [
        ([], "no steps"),
        ([task(f"t{n}") for n in range(25)], "at most 24"),
        ([task("x"), task("x")], "2 steps have the id 'x'"),
        ([task("../x")], "unusable"),
        ([task("x\n")], "unusable"),
        ([task("x", title=" ")], "no title"),
        ([task("x", assignee="z")], "assigned to 'z'; choose one of a, b"),
        ([task("x", "y")], "depends on 'y'"),
        ([task("x", "x")], "cycle (x -> x)"),
        ([task("x", "y"), task("y", "z"), task("z", "x")], "cycle (x -> y -> z -> x)"),
    ],
)
def test_a_plans_fault_is_named(tasks, fault):
    (found,) = tallies.plan_faults(tasks, ["a", "b"])
    assert fault in found


def test_a_plan_may_depend_on_later_steps():
    assert tallies.plan_faults([task("z", "x", "y"), task("y", "x"), task("x")], ["a"]) == []


def test_a_source_keeps_its_number():
    sources = []
    assert tallies.number_sources(sources, ["https://A.org/x/", " ", "a  book", "a book"]) == [1, 2]
    assert tallies.number_sources(sources, ["https://a.org/X", "https://a.org/x"]) == [3, 1]
    assert [s.reference for s in sources] == ["https://A.org/x/", "a  book", "https://a.org/X"]
