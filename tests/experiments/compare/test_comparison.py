"""What a comparison concludes from a bundle's receipts, and what it warns of."""

import shutil

import pytest
from markdown_it import MarkdownIt

from agister.experiments.comparison.build import compare
from agister.experiments.comparison.formats import as_markdown, as_text
from agister.experiments.model import slots_of
from agister.experiments.statistics.power import show_smallest_difference, smallest_difference
from agister.record.model import Cost
from support.results import add_receipt, bundle_with


@pytest.fixture
def compared(tmp_path):
    def compared(results, **options):
        bundle = bundle_with(tmp_path, tmp_path, results, **options)
        return compare(bundle, bundle.plan())

    return compared


def warnings_in(comparison):
    return {warning.kind: warning.details for warning in comparison.warnings}


@pytest.mark.parametrize(
    ("results", "winner", "verdict"),
    [
        ({"a": "F " * 6, "b": "P " * 6}, "b", "Winner: b"),
        ({"a": "P " * 6, "b": "F " * 6}, "a", "Winner: a"),
        ({"a": "FFFFFF " * 5, "b": "PPPPPP " * 5}, None, "too few tasks"),
        ({"a": "F " * 6 + "P", "b": "P " * 6 + "F"}, None, "could be chance"),
        ({"a": "P " * 6}, None, "only one variant"),
        # Six tasks out of six suffice for one pair, but not for one of three.
        ({"a": "F " * 7, "b": "P " * 6 + "F", "c": "F " * 7}, None, "could be chance"),
        ({"a": "F " * 7, "b": "P " * 7, "c": "F " * 7}, "b", "Winner: b"),
        ({"a": "F " * 7, "b": "P " * 7, "c": "P " * 7}, None, "some variants differ"),
        ({"a": "F " * 12, "b": "P " * 11 + "."}, None, "not finished"),
        ({"a": "F " * 7, "b": "P " * 7, "c": ". " * 7}, None, "not finished"),
        # A fault holds the verdict back only if its second try could overturn it.
        ({"a": "F " * 6 + "!", "b": "P " * 6 + "F"}, None, "could change the result"),
        ({"a": "F " * 6 + "!", "b": "P " * 7}, "b", "Winner: b"),
        ({"a": "! " * 6, "b": "P " * 6}, None, "could change the result"),
    ],
)
def test_no_winner_is_named_without_evidence(compared, results, winner, verdict):
    comparison = compared(results)
    assert comparison.winner == winner
    assert verdict in comparison.verdict
    assert comparison.verdict in as_text(comparison)
    assert comparison.finished == (not set("".join(results.values())) & {".", "!"})


def test_a_small_lead_on_few_tasks_wins_with_a_warning(compared):
    for tasks, warnings in [(8, {"small_lead": ["b against a"]}), (16, {})]:
        comparison = compared({"a": "PPF " * tasks, "b": "PPP " * tasks})
        assert (comparison.winner, warnings_in(comparison)) == ("b", warnings)


def test_a_failed_attempt_says_if_its_run_did_not_complete(compared):
    results = {"completed": "F", "failed": "F"}
    text = as_text(compared(results, fields=lambda slot: {"status": slot.variant.name}))
    assert "task-1, completed: the grader exited" in text
    assert "task-1, failed: its run did not complete, and the grader exited" in text


def test_too_few_tasks_detect_nothing_and_it_says_how_many_could():
    for variants, needed in [(2, 6), (3, 7), (4, 8)]:
        smallest = smallest_difference(needed - 1, 100, variants)
        assert smallest.difference is None
        assert f"at least {needed} tasks" in show_smallest_difference(smallest)
        assert smallest_difference(needed, 1, variants).difference == 1
    assert "about 37 points" in show_smallest_difference(smallest_difference(20, 3, 2))
    assert "one variant" in show_smallest_difference(smallest_difference(20, 3, 1))


def test_a_fault_is_no_failure_and_its_task_weighs_as_much_as_another(tmp_path):
    bundle = bundle_with(tmp_path, tmp_path, {"a": "P!! FFF !!!", "b": "PFF !PP PPP"})
    slot = next(
        s
        for s in slots_of(bundle.plan().sealed)
        if (s.task.name, s.variant.name) == ("task-2", "b")
    )
    add_receipt(bundle, slot, "F", 2)
    add_receipt(bundle, slot, "P", 3)  # a slot's first grade stands
    comparison = compare(bundle, bundle.plan())
    a, b = comparison.variants.values()
    assert (a.passed, a.tried, a.faults, a.tasks, a.pass_rate) == (1, 4, 5, 2, 0.5)
    assert a.pass_at == {"1": 0.5, "2": None, "3": None}
    assert (b.passed, b.tried, b.faults) == (6, 9, 0)
    assert b.pass_at == pytest.approx({"1": 2 / 3, "2": 8 / 9, "3": 1})
    assert (b.cost_per_attempt.usd, b.cost_per_solved.usd, b.seconds_per_attempt) == (0.5, 0.75, 60)
    assert comparison.spent.usd == 19 * 0.25
    [pair] = comparison.pairs  # the first task has one repeat in common, and the last none
    assert (pair.tasks, pair.wins, pair.losses, pair.difference) == (2, 1, 0, pytest.approx(1 / 3))
    assert warnings_in(comparison) == {
        "faults": ["a: the provider is overloaded (5)", "b: the provider is overloaded (1)"]
    }
    assert not compare(bundle, bundle.plan(), "another series").variants["b"].tried


def test_unknown_costs_and_times_stay_unknown_and_estimates_are_marked(compared):
    first = {
        "partly": {"cost": Cost(None, 0.1), "spent": Cost(None, 0.1), "seconds": None},
        "guessed": {"cost": Cost(1.5, 1.5, estimated=True)},
    }

    def fields(slot):
        if slot.variant.name == "unknown":
            return {"cost": Cost(None)}
        return first.get(slot.variant.name, {}) if slot.repeat == 1 else {}

    results = {"partly": "PF", "guessed": "PF", "unknown": "PP", "useless": "FF"}
    comparison = compared(results, fields=fields)
    partly, guessed, unknown, useless = comparison.variants.values()
    assert (partly.cost_per_solved, partly.seconds_per_attempt) == (Cost(None, 0.6), None)
    assert guessed.cost_per_solved == Cost(2.0, 2.0, estimated=True)
    assert (unknown.cost_per_solved.usd, useless.cost_per_solved) == (None, None)
    assert warnings_in(comparison) == {"cost": ["unknown (2)", "partly (1)"]}
    text = as_text(comparison)
    for words in ("at least $0.60", "about $2.00", "cost unknown", "attempts: at least $1.85"):
        assert words in text
    assert "$0.00" not in text


def test_every_format_warns_and_keeps_the_users_text_as_text(compared):
    odd = "<img src=x> | [a](http://b) `c`"

    def fields(slot):
        if slot.variant.name == "a":
            return {"versions": {"claude": "2.1", "codex": "1"}}
        versions = {"claude": "2.2", "codex": "1"}
        return {"versions": versions, "within_reach": odd, "restored": ["t.py"], "reason": odd}

    comparison = compared({"a": "P .", odd: "F ."}, fields=fields)
    assert comparison.within_reach
    assert warnings_in(comparison) == {
        "unfinished": ["a (1)", f"{odd} (1)"],
        "within_reach": [odd],
        "restored": [f"task-1, {odd}, repeat 1: t.py"],
        "mixed_versions": ["claude 2.1: a", f"claude 2.2: {odd}"],
    }
    html = MarkdownIt().enable("table").render(as_markdown(comparison))
    for report in (as_text(comparison), html):
        assert all(warning.message in report for warning in comparison.warnings)
        assert "answer was within reach" in report
    assert "<td><code>&lt;img src=x&gt; | [a](http://b) `c`</code></td>" in html
    assert "<img" not in html
    assert "<a " not in html


@pytest.mark.parametrize("damage", ["edited", "cut", "copied"])
def test_a_receipt_that_is_not_intact_does_not_count_and_blocks_the_verdict(tmp_path, damage):
    bundle = bundle_with(tmp_path, tmp_path, {"a": "F " * 9, "b": "F " + "P " * 8})
    assert compare(bundle, bundle.plan()).winner == "b"
    slots = slots_of(bundle.plan().sealed)
    failed, passed = (bundle.attempt_folder(slots[n], 1) / "receipt.json" for n in (1, 3))
    text = failed.read_text()
    changes = {"edited": text.replace('"failed"', '"passed"'), "cut": text[:50]}
    failed.write_text(changes.get(damage, passed.read_text()))
    comparison = compare(bundle, bundle.plan())
    b = comparison.variants["b"]
    assert (b.passed, b.tried, b.untrusted) == (8, 8, 1)
    assert (comparison.winner, comparison.finished, comparison.spent.usd) == (None, False, None)
    [detail] = warnings_in(comparison)["untrusted"]
    assert detail.startswith("task-1, b, repeat 1: its receipt")


@pytest.mark.slow
def test_the_command_compares_by_name_or_from_a_moved_bundle(box, tmp_path):
    bundle = bundle_with(box.home, box.repo, {"old": "FF PF " * 3, "new": "PP " * 6})
    text = box.cli("experiment", "compare", "prompts").out
    assert "new against old  +75 points" in text
    assert text.endswith("Winner: new passes more often than each other variant.\n")
    assert box.cli("experiment", "compare").out == text
    other = bundle_with(box.home, box.repo, {"a": "P"}, name="other")
    assert "name one of other, prompts" in box.cli("experiment", "compare", code=64).err
    shutil.rmtree(other.folder)
    moved = shutil.move(bundle.folder, tmp_path / "moved bundle")
    assert box.cli("experiment", "compare", cwd=moved).out == text
    assert "no experiment has been prepared" in box.cli("experiment", "verify", code=64).err
    assert box.cli("experiment", "compare", moved, cwd=tmp_path).out == text
    assert "no experiment 'prompts'" in box.cli("experiment", "compare", "prompts", code=64).err

    document = box.cli("experiment", "compare", moved, "--format", "markdown", "--json").json
    old = document["variants"]["old"]
    assert (old["passed"], old["tried"], old["cost_per_solved"]["usd"]) == (3, 12, 2)
    assert (document["winner"], document["pairs"][0]["p_value"]) == ("new", 2 / 64)
    assert "| `old` | 3/12 | 25% |" in document["text"]

    plan = moved / "plan.json"
    plan.write_text(plan.read_text().replace('"repeats": 2', '"repeats": 1'))
    assert "does not match its digest" in box.cli("experiment", "compare", moved, code=3).err
