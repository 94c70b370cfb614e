"""The shipped workflows: their own tests, and the composed ones as a user meets them."""

import json

import pytest
import yaml

from support.control import LOG, MENDED, mend, ran
from support.fakes import valid_answers_cli
from support.steps import statuses

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("attempts", [None, 1, 3])
def test_every_workflow_has_tests_that_pass_and_take_every_branch(box, attempts):
    if attempts:
        box.commit({".agister/verifies/repo.yaml": {"command": "exit 1", "max_attempts": attempts}})
    box.cli("init", "--yes")

    report = box.cli("test", "--json", code=None).json

    assert [test for test in report["tests"] if test["status"] != "passed"] == []
    assert (report["ok"], report["not_taken"], report["untested"]) == (True, [], [])


def set_up(box, check):
    box.cli("init", "--yes")
    box.cli("init", "--repo", "--yes", "--command", check)


def assert_replays(box):
    assert box.cli("test", "--from", "last", "--json").json["warnings"] == []


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_implement_reviewed_fixes_in_its_first_session_and_gives_up_after_three_reviews(box, cli):
    valid_answers_cli.install(box, cli)
    set_up(box, "test -f hello.txt")
    item = {"title": "Too quiet", "severity": "major", "ruling": "fix", "file": "hello.txt"}
    item |= {"reason": "", "action": "", "raised_by": []}
    judgement = {"verdict": "revise", "summary": "", "items": [item]}
    (box.notes / "judgement.json").write_text(json.dumps(judgement))

    done = box.run("--text", "brief=Say hello.", workflow="implement_reviewed", code=1)

    assert done.error["class"] == "exhausted"
    assert statuses(done)["fix/3/revise"] == "skipped"
    assert done.calls["fix/2/revise"]["turns"][0]["resumed"]
    assert "Too quiet" in box.note("fix.1.revise")
    assert "+hello" in box.note("fix.3.review.judge")
    assert "Say hello." in box.note("fix.3.review.judge")
    assert_replays(box)


def test_implement_reviewed_ends_with_the_first_clear_review(box):
    valid_answers_cli.install(box, "claude")
    set_up(box, "test -f hello.txt")
    box.files({"task.md": "Say hello.\n"})

    done = box.run("--param", "brief=task.md", workflow="implement_reviewed")

    assert done.output["verdict"] == "approve"
    assert "fix/2/review" not in statuses(done)
    assert done.json["files_changed"] == ["hello.txt"]
    assert_replays(box)


def test_a_debate_keeps_two_sessions_and_gives_the_answer_that_was_accepted(box):
    box.cli("init", "--yes")
    box.agent(
        "a",
        """
        cat > "$NOTES/$(echo $AGISTER_STEP | tr / .)"
        case $AGISTER_STEP in
          */1/critic) echo '{"verdict": "object", "objections": ["Why?"]}';;
          */critic) echo '{"verdict": "accept", "objections": []}';;
          *) printf "By $AGISTER_STEP.";;
        esac
        """,
    )

    done = box.run("--param", "topic=Tabs?", "--agent", "a", workflow="debate")

    assert done.output == {"answer": "By rounds/2/author.", "accepted": True, "objections": []}
    assert list(done.calls) == ["draft", "rounds/1/critic", "rounds/2/author", "rounds/2/critic"]
    author, critic = box.note("rounds.2.author"), box.note("rounds.2.critic")
    assert all(text in author for text in ("By draft.", "Why?"))
    assert "You are the critic" not in author
    assert all(text in critic for text in ("By rounds/2/author.", "Why?"))
    assert "Write the best answer" not in critic
    assert_replays(box)


def test_migrate_takes_back_the_file_that_fails_and_reports_it(box):
    box.commit(dict.fromkeys(("a.txt", "b.txt", "c é.txt"), "old\n"))
    set_up(box, "! grep -q new b.txt")
    box.agent("a", 'echo new > "$(grep -m1 -x ".*\\.txt")"; echo Changed.')
    params = ("--text", "brief=Say new.", "--param", "files=git ls-files '*.txt'")

    done = box.run(*params, "--agent", "a", workflow="migrate")

    assert done.output["migrated"] == done.json["files_changed"] == ["a.txt", "c é.txt"]
    (failed,) = done.output["failed"]
    assert (failed["file"], failed["error"]["class"]) == ("b.txt", "verification")
    assert_replays(box)


MIGRATION = ("--text", "brief=Say new.", "--param", "files=git ls-files '*.txt'", "--agent", "a")
SAY_NEW = f'{LOG}; echo new > "$(grep -m1 -x ".*\\.txt")"; echo Changed.'


def test_a_parallel_migration_fails_if_changes_that_pass_alone_fail_together(box):
    box.commit(dict.fromkeys(("a.txt", "b.txt"), "old\n"))
    set_up(box, "grep -q old *.txt")
    box.agent("a", SAY_NEW)

    done = box.run(*MIGRATION, "--param", "parallel=2", workflow="migrate", code=1)

    assert (done.error["step"], done.error["class"]) == ("merged", "verification")
    assert done.json["files_changed"] == ["a.txt", "b.txt"]
    assert done.calls["together/2/change"]["workspace"] == "together/2"
    assert_replays(box)
    ran(box)
    box.files({"mended.txt": "old\n"})

    resumed = box.cli("runs", "resume", done.id, "--allow-dirty", "--json")

    assert resumed.output == {"migrated": ["a.txt", "b.txt"], "failed": []}
    assert ran(box) == []


def test_a_migration_from_before_the_parallel_param_can_be_resumed_and_reused(box):
    box.commit(dict.fromkeys(("a.txt", "b.txt"), "old\n"))
    set_up(box, "true")
    path = box.home / "workflows/migrate.yaml"
    shipped = path.read_text()
    earlier = yaml.safe_load(shipped)
    del earlier["input"]["params"]["parallel"], earlier["output"]
    del earlier["steps"][1]["if"], earlier["steps"][2:]
    path.write_text(json.dumps(earlier))
    cut_off = f'[ "$AGISTER_STEP" = each/1/change ] || {MENDED} || {{ kill $PPID; sleep 60; }}'
    box.agent("a", f"{cut_off}; {SAY_NEW}")
    assert box.run(*MIGRATION, workflow="migrate", code=None).json["status"] == "interrupted"
    path.write_text(shipped)
    mend(box)

    resumed = box.cli("runs", "resume", "last", "--json")
    reused = box.cli("run", "--reuse", "last", "--json")

    assert resumed.output == reused.output == {"migrated": ["a.txt", "b.txt"], "failed": []}
    assert ran(box) == ["each/1/change", "each/2/change"]


@pytest.mark.parametrize("clis", [["codex"], ["claude", "codex"]], ids="-".join)
def test_implement_best_uses_the_clis_that_init_found(box, clis):
    valid_answers_cli.install(box, *clis)
    set_up(box, "test -f hello.txt")
    box.files({"task.md": "Say hello.\n"})

    done = box.run("--param", "brief=task.md", workflow="implement_best")

    runtimes = [done.calls[f"best/1/{node}"]["runtime"] for node in "ab"]
    assert runtimes == ["claude-code" if "claude" in clis else "codex", "codex"]
    assert (done.output["winner"], done.json["files_changed"]) == ("a", ["hello.txt"])
