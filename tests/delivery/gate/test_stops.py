"""Each way in which the gate stops, and its advisor."""

import shlex
import signal

import pytest

from support.delivery.gate import advice, fail_one_reviewer, gate, item, roles, ruled, set_up, work

pytestmark = pytest.mark.slow

COMMIT = "git commit -q --allow-empty -m Mine"


def test_nothing_runs_until_everything_is_in_order(box):
    set_up(box)
    for flags, expected in (
        (["--out", "briefs"], "would make the worktree unclean"),
        (["--decisions", "../d.md"], "could not be committed"),
        (["--review", "ask_default"], "has no param 'base'"),
        (["--advisor", "ask_default"], "lacks title, decision"),
        (["--advisor", "advisor_claude"], "not installed"),
        (["--implement", "implement_reviewed"], "lacks files_changed"),
        (["--constraints", "gone.md"], "no such file"),
        (["--from", "review", "--base", "HEAD"], "no commit since --base"),
    ):
        assert expected in gate(box, *flags, code=1)["reason"]
    assert "who commits" in gate(box, code=1, env={"GIT_AUTHOR_NAME": ""})["reason"]
    box.files({".agister/workflows/code_review.yaml": "input: {values: {goal: {form: step}}}"})
    assert "would refuse the gate's goal" in gate(box, code=1)["reason"]
    box.files({"README.md": "Mine."})
    assert "not clean (README.md)" in gate(box, code=1)["reason"]
    assert "give --base" in box.cli("gate", "--issue=issue.md", "--from=review", code=64).err
    assert not list(box.home.glob("runs/*/events.jsonl"))


def test_a_major_left_after_three_reviews_goes_to_the_owner_even_if_deferred(box):
    major = item("A", ruling="defer")
    set_up(box, implement=[work()] * 3, judge=[ruled(major)] * 3)

    summary = gate(box, code=3)

    assert roles(summary) == ["implement", "review", "fix", "review", "fix", "review"]
    assert (summary["majors"], summary["deferred"]) == ([major], [])


def test_a_limit_in_one_reviewer_does_not_count_and_the_given_command_resumes(box):
    set_up(box, implement=[work()], judge=[ruled()] * 3)
    fail_one_reviewer(box, 75)

    limited = gate(box, "--title", "it's a step", code=4)
    command = shlex.split(limited["reason"].partition("resume with: ")[2])
    fail_one_reviewer(box, 1)
    broken = box.cli(*command[1:], code=1).json
    (box.notes / "fault").unlink()
    resumed = box.cli(*command[1:], cwd=box.root).json

    assert command[-6:] == ["--from", "review", "--reviews", "0", "--base", limited["base"]]
    assert "is incomplete" in broken["reason"]
    assert [summary["reviews"] for summary in (limited, broken, resumed)] == [0, 0, 1]
    assert roles(resumed) == ["review"]


def test_an_open_point_is_decided_recorded_and_applied_once_even_across_a_resume(box):
    box.commit({"docs/d.md": "## D-9: Be polite"})
    turns = [work(points=["Which language?"]), work(), work(points=["How loud?"])]
    set_up(box, implement=turns, advisor=[advice()], judge=[ruled(), ruled(item("A"))])
    flags = ["--implement=implement_codex", "--advisor=advisor_codex", "--decisions=docs/d.md"]

    summary = gate(box, *flags, "--message", "Greet", "--out", box.root / "out")
    again = gate(box, *flags, "--from=review", "--reviews=1", "--base", summary["base"], code=5)

    assert roles(summary) == ["implement", "advisor", "fix", "review"]
    assert summary["records"] == [{"id": "D-10", "title": "Use French", "path": "docs/d.md"}]
    subjects = [commit["subject"] for commit in summary["commits"]]
    assert subjects == ["Greet", "Record D-10: Use French", "Apply D-10: Use French"]
    assert box.git("show", "HEAD:docs/d.md").startswith(
        "## D-9: Be polite\n\n## D-10: Use French\n\nStatus: Provisional (advisor)\n"
    )
    assert all(expected in box.note("advisor-0") for expected in ("Which language?", "Be polite"))
    assert "Say bonjour." in box.note("implement-1")
    assert (summary["open"], again["open"], again["reviews"]) == ([], ["How loud?"], 2)
    assert (roles(again), len(again["commits"])) == (["review", "fix"], 1)


def test_a_conflict_in_the_record_is_quoted_and_nothing_is_recorded(box):
    set_up(box, implement=[work(points=["Which?"])], advisor=[advice("D-1 says tea, D-2 coffee")])

    summary = gate(box, code=3)

    assert "D-1 says tea, D-2 coffee" in summary["reason"]
    assert (summary["open"], summary["records"]) == (["Which?"], [])
    assert not (box.repo / "DECISIONS.md").exists()


def test_a_hook_that_refuses_the_commit_leaves_the_work(box):
    set_up(box, implement=[work(), work(":", [])])
    box.files({".git/hooks/pre-commit": "#!/bin/sh\necho not today; exit 1\n"})
    (box.repo / ".git/hooks/pre-commit").chmod(0o755)

    assert "not today" in gate(box, code=1)["reason"]
    assert (box.repo / "a.txt").read_text() == "more\n"


def test_staged_renames_and_a_file_that_becomes_a_folder_pass_the_shipped_forms(box):
    box.commit({"old": "1", "x": "2"})
    moves = "git mv old new; git rm -q x; mkdir x; echo 3 > x/y"
    set_up(box, implement=[work(moves, ["old", "new", "x", "x/y"])], judge=[ruled()])
    box.files({".agister/workflows/code_review.yaml": "input: {values: {goal: {form: goal}}}"})
    box.files({".agister/processes/implement.yaml": "input: {values: {brief: {form: step}}}"})

    gate(box)

    assert box.git("ls-tree", "-r", "--name-only", "HEAD").split() == ["README.md", "new", "x/y"]


@pytest.mark.parametrize(("fix", "expected"), [(":", "changed nothing"), (COMMIT, "HEAD")])
def test_a_fix_that_does_nothing_or_commits_by_itself_is_not_reviewed(box, fix, expected):
    set_up(box, implement=[work(), work(fix, [])], judge=[ruled(item("A"))])

    summary = gate(box, code=1)

    assert expected in summary["reason"]
    assert (roles(summary)[-1], len(summary["majors"])) == ("fix", 1)


def test_ctrl_c_cancels_the_run_and_still_prints_the_summary(box):
    set_up(box, implement=[work('echo a > a.txt; echo yes > "$NOTES/busy"; sleep 600')])
    started = box.start("gate", "--issue", "issue.md", "--json")
    box.note("busy")

    started.process.send_signal(signal.SIGINT)
    summary = started.finish(1).json

    assert [run["status"] for run in summary["runs"]] == ["interrupted"]
    assert "left uncommitted" in summary["reason"]
    assert (box.repo / "a.txt").exists()


def test_the_demo_fixes_a_major(box):
    done = box.cli("demo", "gate")

    assert "Round up for every size." in done.out
    assert "Fix review 1: " in done.out
    assert "reason: no major is left" in done.out


def test_one_cost_limit_covers_all_the_runs_of_a_step(box):
    set_up(box)

    def pay(name, *answers):
        scenes = [{"answer": answer, "cost_usd": 1, "write": write} for answer, write in answers]
        box.settings({f"agents/{name}.yaml": {"runtime": "scripted", "script": {"*": scenes}}})

    pay("default", ({"summary": "Done.", "files_changed": ["a.txt"], "open": []}, {"a.txt": "a"}))
    assert "above zero" in box.cli("gate", "--issue=issue.md", "--max-cost=0", code=64).err

    spent = gate(box, "--max-cost", 1, code=1)
    assert (roles(spent), len(spent["commits"]), spent["cost"]["usd"]) == (["implement"], 1, 1)
    assert "the step has spent $1 of its $1 limit" in spent["reason"]
    set_up(box, judge=[ruled()])
    command = shlex.split(spent["reason"].partition("resume with: ")[2])
    assert (roles(box.cli(*command[1:]).json), "--max-cost=1" in command) == (["review"], True)

    pay("default", ({"summary": "Done.", "files_changed": ["b.txt"], "open": []}, {"b.txt": "b"}))
    review = gate(box, "--max-cost", 1.25, code=1)["runs"][1]["run_id"]
    assert box.cli("runs", "show", review).json["request"]["max_cost_usd"] == 0.25


def test_a_review_that_spends_the_limit_counts_once_and_its_fix_is_then_paid_for(box):
    set_up(box)
    report = {"summary": "Done.", "files_changed": ["a.txt"], "open": []}
    script = {
        "implement": [
            {"answer": report, "write": {"a.txt": "a"}},
            {"when": "A typo", "answer": report, "write": {"a.txt": "b"}},
        ],
        "judge": [{"answer": ruled(item("major") | {"title": "A typo"}), "cost_usd": 1}],
        "*": [{"answer": {"summary": "Read.", "findings": []}}],
    }
    agent = {"runtime": "scripted", "script": script}
    box.settings({"agents/default.yaml": agent, "agents/codex.yaml": agent})

    spent = gate(box, "--max-cost", 1, code=1)
    command = shlex.split(spent["reason"].partition("resume with: ")[2])
    resumed = box.cli(*command[1:], code=1).json

    assert (roles(resumed), resumed["reviews"]) == (["review", "fix", "review"], 2)
