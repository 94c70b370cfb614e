"""What makes a step cheap must never make it miss a change."""

import shutil

import pytest


def commands(box, *scripts):
    steps = [
        {"node": f"s{number}", "run": script, "access": "read-write"}
        for number, script in enumerate(scripts)
    ]
    box.settings({"workflows/w.yaml": {"steps": steps}})


def test_head_is_followed_however_its_refs_are_kept(box):
    moves = [
        "git commit -q --allow-empty -m loose",
        "git commit -q --allow-empty -m one && git pack-refs --all",
        "git commit -q --allow-empty -m two && git pack-refs --all",
        "true",
        "git checkout -q -b other HEAD~1",
        "git checkout -q --detach HEAD~1",
        "git commit -q --allow-empty -m detached",
        "git symbolic-ref refs/heads/alias refs/heads/other",
        "git symbolic-ref HEAD refs/heads/alias",
        "git commit -q --allow-empty -m aliased",
    ]
    commands(box, *(f"{move} && git rev-parse HEAD" for move in moves))
    calls = box.run().record["calls"]
    assert [call["head_after"] for call in calls] == [
        call["result"]["output"]["lines"][0] for call in calls
    ]


@pytest.mark.parametrize("set_aside", [False, True])
def test_each_kind_of_change_is_seen_after_a_step_that_changed_nothing(box, set_aside):
    if set_aside:
        box.files({".agister/prompts/p.md": "An untracked setting.\n"})
    changes = {
        "chmod +x README.md": ["README.md"],
        ": > empty": ["empty"],
        "rm empty && ln -s README.md empty": ["empty"],
        "rm empty && mkdir empty && echo x > empty/x": ["empty", "empty/x"],
        "rm README.md": ["README.md"],
    }
    idle = "echo more >> .agister/prompts/p.md" if set_aside else "true"
    commands(box, *(script for change in changes for script in (idle, change)))
    changed = [call["result"]["files_changed"] for call in box.run().record["calls"]]
    assert changed == [files for expected in changes.values() for files in ([], expected)]


def test_a_step_that_changes_nothing_costs_one_git_process(box):
    box.program("git", f'echo >> "$NOTES/git"; exec {shutil.which("git")} "$@"')

    def processes(steps):
        commands(box, *["true"] * steps)
        (box.notes / "git").write_text("")
        box.run()
        return len((box.notes / "git").read_text())

    processes(1)  # the first run adds a folder to .git, and a stamp that new is not trusted
    assert processes(6) - processes(1) == 5


@pytest.mark.parametrize(
    ("words", "unused"),
    [
        (["--help"], {"msgspec", "typing", "pathlib", "agister.cli.commands"}),
        (["runs", "list", "--tag", "run"], {"agister.engine", "agister.cli.foreground"}),
        (["run", "--help"], {"asyncio", "agister.engine.runner"}),
        (["completion", "bash"], {"rich", "litestar", "agister.engine.runner"}),
        (["check"], {"asyncio", "rich", "psutil", "sqlite3"}),
        (["run", "w"], {"psutil", "rich", "jsonschema_rs", "agister.runtimes.adapters.codex"}),
    ],
)
def test_a_command_imports_only_what_it_uses(box, words, unused):
    commands(box, "true")
    report = box.cli(*words, env={"PYTHONVERBOSE": "1"}).err
    imported = {line.split("'")[1] for line in report.splitlines() if line.startswith("import '")}
    assert "agister.cli.parser" in imported
    assert not imported & unused
