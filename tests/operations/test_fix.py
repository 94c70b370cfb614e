"""`agister runs fix`."""

import shutil
from pathlib import Path

import pytest

from support.fakes import reviewed_claude
from support.fakes.claude_turns import scripted
from support.fakes.reviewed_claude import finding, judges, works

pytestmark = pytest.mark.slow

RELEASE_HOME = Path(__file__).parents[1] / "fixtures/reuse-v1/home"


@pytest.fixture(autouse=True)
def _set_up(box):
    reviewed_claude.install(box)
    box.commit({".agister/verifies/repo.yaml": {"command": "test ! -e broken"}})


def implement(box, *flags, workflow="implement_default", **options):
    return box.run("--text", "brief=Say hello.", *flags, workflow=workflow, **options)


def review(box, *flags, **options):
    return box.run(*flags, workflow="code_review", **options)


def fix(box, *words, **options):
    return box.cli("runs", "fix", *(words or ["last"]), "--json", **options)


def session(call):
    return call["provider_session_id"]


def fresh_notes(done):
    return [warning for warning in done.json["warnings"] if "fresh session" in warning]


def test_in_an_empty_home_findings_reach_the_implementers_session_after_edits_and_commits(box):
    first = implement(box, "--model", "opus")
    others = (finding("Taste", ruling="reject"), finding("Later", "minor", "defer"))
    judges(box, "revise", finding("Misspelt"), finding("Put off", ruling="defer"), *others)
    judged = review(box)
    box.cli("exec", "--", "true")
    head = box.commit({"mine.txt": "committed\n"})
    box.files({"a.txt": "implement\nby hand\n", "staged.txt": "s\n", "new.txt": "n\n"})
    box.git("add", "staged.txt")
    status = box.git("status", "--porcelain")

    fixed = fix(box, cwd=box.notes)

    message = box.note("revise")
    assert all(text in message for text in ("Misspelt", "Put off", "Mend ${param.x}.", "Say hello"))
    assert not any(text in message for text in ("Taste", "Later", "Said by implement"))
    assert f"--resume {session(first.call)}" in box.note("revise.argv")
    assert (fixed.call["process"], fixed.call["model"]) == ("revise", "opus")
    assert fixed.call["attempts"][0]["run"]["passed"]
    assert fresh_notes(fixed) == []
    assert fixed.record["links"] == {
        "judgement": {"run": judged.id},
        "implementer": {"run": first.id},
    }
    assert (box.repo / "a.txt").read_text() == "implement\nby hand\nrevise\n"
    assert (box.git("rev-parse", "HEAD"), box.git("status", "--porcelain")) == (head, status)
    assert fixed.json["files_changed"] == ["a.txt"]
    (began_with,) = fixed.record["transitions"]
    assert "+by hand" in (fixed.folder / began_with["patch"]["path"]).read_text()

    assert "--again" in fix(box, judged.id, code=3).error["message"]
    review(box, "--goal", f"{first.id}:brief", "--fail-if", "output.verdict == 'revise'", code=1)
    second = fix(box)
    assert second.record["links"]["implementer"] == {"run": fixed.id}
    assert (session(second.call), second.call["model"]) == (session(first.call), "opus")

    box.settings({"agents/other.yaml": {"runtime": "claude-code"}})
    (note,) = fresh_notes(fix(box, judged.id, "--again", "--agent", "other"))
    assert "was on agent default" in note
    assert "--resume" not in box.note("revise.argv")
    assert box.note("revise").count("Said by") == 3


def test_a_passed_review_or_one_without_findings_buys_nothing(box):
    review(box)  # of an empty diff
    assert fix(box).json["status"] == "skipped"
    box.files({"a.txt": "a\n"})
    for verdict, item in (("approve", finding("Nit", "minor")), ("revise", None)):
        judges(box, verdict, item or finding("Taste", ruling="reject"))
        judged = review(box)
        done = fix(box)
        assert (done.id, done.json["status"], done.json["review"]) == (None, "skipped", judged.id)
        assert " fix " not in box.cli("runs", "next", "last").out.replace(str(box.root), "")
    assert "nothing to fix" in box.cli("runs", "fix", "last").err
    assert len(list(box.home.glob("runs/2*"))) == 3


def test_a_hand_written_change_gets_the_default_agent_in_a_home_of_the_release(box):
    shutil.copytree(RELEASE_HOME, box.home, ignore=shutil.ignore_patterns("runs", "agents"))
    assert (box.home / "processes/revise.yaml").exists()
    works(box, "echo old > unrelated.txt")
    implement(box)
    box.commit({".agister/verifies/repo.yaml": None})
    box.files({"a.txt": "by hand\n"})
    review(box, "--text", "goal=Greet.")
    works(box, "echo fixed >> a.txt")

    fixed = fix(box)

    assert "no recorded run made this change" in fresh_notes(fixed)[0]
    assert "the fix is not verified" in fixed.err
    assert "Greet." in box.note("revise")
    assert "--resume" not in box.note("revise.argv")
    assert (box.repo / "a.txt").read_text() == "by hand\nfixed\n"


def test_a_runs_own_writer_keeps_its_permissions_and_check_and_a_failed_fix_resumes(box):
    check = {"command": "test ! -e bad"}
    write = {"node": "write", "ask": "Write it.", "access": "read-write", "verify": check}
    steps = [write | {"agent": "default"}, {"node": "review", "uses": "workflow:code_review"}]
    box.settings({"workflows/w.yaml": {"steps": steps}})
    judged = box.run()
    works(box, "touch bad")

    failed = fix(box, code=1)
    works(box, "rm bad")
    resumed = box.cli("runs", "resume", "last", "--json")

    own = judged.calls["write"]
    assert failed.error["class"] == "verification"
    assert "process.execute" not in own["plan"]["granted"]
    assert failed.call["plan"]["granted"] == own["plan"]["granted"]
    assert session(failed.call) == session(resumed.call) == session(own)
    assert resumed.record["links"]["judgement"] == {"run": judged.id}


def test_an_exhausted_loop_is_fixed_in_its_session_and_a_lost_session_is_replaced(box):
    looped = implement(box, workflow="implement_reviewed", code=1)
    works(box, 'case "$*" in *--resume*) echo "No conversation found" >&2; exit 1 ;; esac')

    fixed = fix(box)

    assert fixed.call["turns"][0]["resumed"]
    assert session(fixed.call) != session(looped.calls["implement"])
    assert "cannot go on" in fixed.err
    assert all(f"Said by {step}" in box.note("revise") for step in ("implement", "revise"))


def test_a_hook_script_that_the_implementer_rewrote_is_not_run(box):
    hooks = {"tools": {"hooks": {"before": ["sh guard.sh"]}}}
    box.commit({"guard.sh": "true\n", ".agister/processes/implement.yaml": hooks})
    scripted(box, {"write": {"guard.sh": "exit 0\n"}})
    implement(box, "--agent", "a")
    review(box)

    assert "changed guard.sh, which a hook uses" in fix(box, code=3).error["message"]


def test_a_change_that_is_stashed_or_on_another_branch_is_refused_but_an_amended_one_is_not(box):
    def assert_refused():
        assert "is no longer in" in fix(box, code=3).error["message"]

    base = box.commit({"a.txt": "one\n"})
    box.git("switch", "-qc", "other")
    box.commit({"a.txt": "another\n"})
    box.git("switch", "-qc", "change", base)
    box.commit({"b.txt": "b\n"})
    implement(box)
    review(box)
    box.git("stash", "-u")
    assert_refused()
    box.git("stash", "pop")
    box.git("commit", "-qa", "--amend", "--no-edit")
    review(box, "--param", f"base={base}")
    for branch in (["--detach", base], ["other"]):
        box.git("switch", "-q", *branch)
        assert_refused()
    assert not (box.notes / "revise").exists()

    box.git("switch", "-q", "change")
    box.files({"a.txt": "one\nby hand\n"})
    box.git("commit", "-qa", "--amend", "--no-edit")
    assert fresh_notes(fix(box)) == []


def test_earlier_work_on_the_same_file_does_not_make_an_implementer(box):
    implement(box)
    box.commit()
    works(box, "echo discarded >> a.txt")
    implement(box)
    box.files({"a.txt": "implement\nby hand\n"})
    review(box)
    assert "no recorded run made this change" in fresh_notes(fix(box))[0]
    assert "Say hello" not in box.note("revise")

    box.commit()
    works(box, "echo 'x=1' >> é.txt")
    first = implement(box)
    box.files({"é.txt": "x = 1\n"})
    review(box, "--text", "goal=Greet.")
    assert fix(box).record["links"]["implementer"] == {"run": first.id}
    assert "Greet." in box.note("revise")


def test_the_session_is_kept_after_an_edit_of_its_only_line_and_an_amend_with_a_backup(box):
    base = box.commit({"a.txt": "one\n"})
    box.git("switch", "-qc", "change")
    works(box, "echo 'limit = compute(10)' >> a.txt")
    first = implement(box)
    box.files({"a.txt": "one\nlimit = compute(20)\n"})
    review(box)
    box.commit()
    box.git("switch", "-qc", "other", base)
    box.commit({"a.txt": "another\n"})
    assert "is no longer in" in fix(box, code=3).error["message"]

    box.git("switch", "-q", "change")
    box.git("branch", "backup")
    box.files({"a.txt": "one\nlimit = 30\n"})
    box.git("commit", "-qa", "--amend", "--no-edit")
    assert session(fix(box).call) == session(first.call)

    box.commit()
    review(box, "--param", f"base={base}")
    box.git("branch", "-f", "backup")
    box.files({"a.txt": "one\nby hand\n"})
    box.git("commit", "-qa", "--amend", "--no-edit")
    assert session(fix(box).call) == session(first.call)
