"""A step through the gate, and what stops one before it starts."""

import json
from pathlib import Path

from agister.settings.briefs import sections
from support.delivery.gate import ISSUE, gate, item, roles, ruled, set_up, work


def test_a_major_is_fixed_from_the_judges_own_words_and_the_rest_is_listed(box):
    major, minor, later = item("A"), item("B", "minor"), item("C", "minor", "defer")
    odd = ["-x *.txt", "é\n:(top)y", "docs/READ ME"]
    first = "mkdir docs; mv README.md 'docs/READ ME'; touch ./'-x *.txt' 'é\n:(top)y'"
    set_up(
        box,
        implement=[work(first, [*odd, "./README.md", "same"]), work()],
        judge=[ruled(major, minor, later, item("D", ruling="reject")), ruled(minor)],
    )
    (box.root / "said.md").write_text("Keep it short.")
    base = box.git("rev-parse", "HEAD")

    summary = gate(box, "--constraints", box.root / "said.md")

    assert roles(summary) == ["implement", "review", "fix", "review"]
    assert (summary["base"], summary["reviews"], summary["majors"]) == (base, 2, [])
    assert (summary["minors"], summary["deferred"]) == ([minor], [later])
    assert [c["files"] for c in summary["commits"]] == [sorted([*odd, "README.md"]), ["a.txt"]]
    assert box.git("log", "--format=%s") == "Fix review 1: Say hello\nSay hello\nFirst"
    assert box.git("status", "--porcelain") == "?? .agister/\n?? issue.md"
    parts = {s.heading: s.body for s in sections(Path(summary["out"], "fix-1.md").read_text())}
    assert list(parts) == ["## Goal", "## Covers", "## Constraints", "## Acts on", "## Open"]
    assert major["reason"] in parts["## Acts on"]
    assert "Mend B" not in parts["## Acts on"]
    for note in ("implement-0", "implement-1", "judge-0"):
        assert ISSUE in box.note(note)
        assert "Keep it short." in box.note(note)
    assert "issue.md" not in box.note("judge-0")
    ids = [run["run_id"] for run in summary["runs"]]
    fix = json.loads((box.home / "runs" / ids[2] / "record.json").read_text())
    assert (fix["links"]["goal"]["run"], fix["links"]["judgement"]["run"]) == (ids[0], ids[1])
    assert fix["tags"] == ["gate"]


def test_an_unreported_change_stops_the_step_and_loses_nothing(box):
    set_up(box, implement=[work("echo a > a.txt; echo b > b.txt")])

    done = box.cli("gate", "--issue", "issue.md", code=1)

    assert "did not report its change to b.txt" in done.out
    assert "commits: none" in done.out
    assert box.git("log", "--format=%s") == "First"
    assert [(box.repo / name).read_text() for name in ("a.txt", "b.txt")] == ["a\n", "b\n"]


def test_the_winner_of_several_tries_is_committed_by_its_own_report(box):
    set_up(box, implement=[work(), work()], judge=[ruled()])
    summary = gate(box, "--implement", "implement_best")
    assert [commit["files"] for commit in summary["commits"]] == [["a.txt"]]
    assert (box.repo / "a.txt").read_text() == "more\n"
