"""The value source `context`."""

import pytest

from support import experiment_runs, experiments
from support.steps import walk

KEEPS_MESSAGE = 'cat > "$NOTES/message"; test ! -e "$NOTES/fail" && echo done'
RULES = """
route:
  rules:
    db: {paths: ["*.sql"], runbooks: [db.md, .agister/notes.txt]}
    web: {terms: [css], runbooks: [.agister/web.txt]}
"""
VALUES = {
    "changed": {"source": "git.changed_files"},
    "pack": {"source": "context", "files": "${value.changed}", "prompt": "Add a table"},
}
WRITE = {"node": "write", "run": "touch a.sql; echo Second. >> db.md", "access": "read-write"}
READ = {"node": "read", "ask": "Look.", "agent": "a", "values": VALUES}


@pytest.fixture
def ruled(box):
    box.agent("a", KEEPS_MESSAGE)
    box.commit({"db.md": "First.\n", ".agister/guards.yaml": RULES})
    box.files({".agister/notes.txt": "Notes.\n", ".agister/web.txt": "Web.\n"})
    return box


@pytest.mark.slow
def test_the_pack_is_of_the_logical_content_and_only_it_enters_the_key(ruled):
    ruled.agent("w", 'echo "By $AGISTER_STEP." >> db.md; echo done')
    writes = {"ask": "Write.", "agent": "w", "access": "read-write"}
    read = READ | {"values": {"pack": {"source": "context", "files": "a.sql"}}}
    first = walk(ruled, {"steps": [{"node": "one", **writes}, read, {"node": "two", **writes}]})
    message = ruled.note("message")
    assert "First.\nBy one.\n```" in message
    assert ("Notes." in message, "Web." in message) == (True, False)

    (ruled.notes / "message").unlink()
    ruled.files({".agister/web.txt": "New.\n", ".agister/guards.yaml": RULES.replace("css", "js")})
    ruled.run("--reuse", first.id)
    assert not (ruled.notes / "message").exists()

    ruled.files({".agister/notes.txt": "Other notes.\n"})
    assert "input pack" in ruled.run("--reuse", "last", "--rewind", "--dry-run").out
    assert "input pack" in ruled.cli("run", "w", "--reuse", "last", "--rewind").err
    assert "Other notes." in ruled.note("message")
    assert "By two." not in ruled.note("message")


@pytest.mark.slow
def test_a_fork_gets_its_own_pack_and_a_resume_keeps_the_workflows(ruled):
    walk(ruled, {"steps": [WRITE, READ]}, "--worktree")
    assert all(text in ruled.note("message") for text in ("Second.", "Notes."))

    ruled.files({".agister/notes.txt": None})
    values = {"pack": {"source": "context", "files": ["x.sql"]}}
    read = {"node": "read", "ask": "${value.pack}", "agent": "a"}
    (ruled.notes / "fail").touch()
    failed = walk(ruled, {"input": {"values": values}, "steps": [WRITE, read]}, code=1)
    assert "the runbook .agister/notes.txt is not a file" in failed.err
    (ruled.notes / "fail").unlink()
    ruled.cli("runs", "resume", failed.id)
    assert "First.\n```" in ruled.note("message")


@pytest.mark.slow
def test_a_wrong_profile_or_broken_rules_refuse_the_run_before_any_step(ruled):
    def workflow(profile):
        values = {"pack": {"source": "context", "profile": profile}}
        steps = [{"node": "first", "ask": "Go.", "agent": "a"}, READ | {"values": values}]
        return {"input": {"params": {"p": {"default": "tiny"}}}, "steps": steps}

    for profile in ("tiny", "${param.p}"):
        assert "no route profile 'tiny'" in walk(ruled, workflow(profile), code=3).out
    ruled.files({".agister/guards.yaml": "route: {max_token: 5}\n"})
    assert "max_tokens" in walk(ruled, workflow(None), code=3).out
    assert not (ruled.notes / "message").exists()
    ruled.run("--settings-from", "HEAD")
    assert ruled.note("message")


@pytest.mark.slow
def test_an_experiment_freezes_the_rules_and_reads_the_files_of_its_base(ruled):
    ruled.files({".agister/guards.yaml": RULES.replace("*.sql", "*.txt")})
    experiments.tiny_experiment(ruled, {"good": {"workflow": "solve"}})
    ruled.commit({"db.md": "After the base.\n"})
    process = experiments.SETTINGS["processes/solve.yaml"]
    values = {"pack": {"source": "context", "files": "answer.txt"}}
    script = 'cat > "$NOTES/message"; echo 42 > answer.txt; echo done'
    experiments.layer(
        ruled,
        {
            "processes/solve.yaml": process | {"input": process["input"] | {"values": values}},
            "agents/fixer.yaml": experiment_runs.program(script),
        },
    )
    assert experiment_runs.scores(experiment_runs.run(ruled)) == {"good": (1, 1)}
    assert "First.\n```" in ruled.note("message")
