import os
import shlex
import shutil
from pathlib import Path

import pytest

from support.box import write
from support.trees import settings_of, stamps_in, tree

FIXTURE = Path(__file__).parent.parent / "fixtures/backup-v1"
CODEX = "runtime: codex\n"


@pytest.fixture
def source(box):
    folder = box.root / "my séttings"
    write(folder, {"agents/a.yaml": CODEX})
    return folder


def test_install_shows_its_plan_backs_up_and_is_undone_by_the_printed_command(box, source):
    box.settings(
        {
            "agents/a.yaml": b"\xef\xbb\xbfruntime: claude-code\r\n",
            "agents/moved.yaml": CODEX,
            "agents/own.yaml": CODEX,
            "prompts/endings.md": b"Text.\r\n",
            "prompts/same.md": "Same.\n",
            "skills/old/SKILL.md": "Before.\n",
        }
    )
    (box.home / "agents/a.yaml").chmod(0o600)
    documents = {
        "agents/moved.toml": 'runtime = "codex"\nskills = ["new"]\n',
        "prompts/endings.md": "Text.\n",
        "prompts/same.md": "Same.\n",
        "service.toml": 'max_timeout = "2h"\n',
        "skills/new/SKILL.md": "New.\n",
        "skills/old/SKILL.md": "After.\n",
    }
    others = ["README.md", "blocks.yaml", "layer.yaml", "skills/loose.md", "agents/a.txt", "x/y"]
    write(source, documents | dict.fromkeys(others, "x") | {".git/HEAD": "x"})
    before = settings_of(box.home)

    elsewhere = {"env": {"AGISTER_HOME": None}}
    done = box.cli("install", source, "--home", box.home, stdin="yes\n", **elsewhere)
    assert {
        "replace  agents/a.yaml",
        "-runtime: claude-code",
        "+runtime: codex",
        "create  agents/moved.toml",
        "remove  agents/moved.yaml",
        "keep (only in home)  agents/own.yaml",
        "(only the encoding or line endings differ)",
        "unchanged  prompts/same.md",
        "create  skills/new/SKILL.md",
        "+After.",
        *(f"skip (not settings)  {name}" for name in others),
    } <= {line.strip() for line in done.out.splitlines()}
    expected = documents | {"agents/a.yaml": CODEX, "agents/own.yaml": CODEX}
    assert settings_of(box.home) == {name: text.encode() for name, text in expected.items()}
    assert (box.home / "agents/a.yaml").stat().st_mode & 0o777 == 0o600
    (stamp,) = stamps_in(box.home)
    assert tree(box.home / "backups" / stamp)["agents/a.yaml"] == before["agents/a.yaml"]

    undo = shlex.split(done.out.split("to undo it: ")[1])[1:]
    assert undo == ["--home", str(box.home), "install", "--restore", stamp]
    assert "+Before." in box.cli(*undo, stdin="no\n", code=64, **elsewhere).out
    assert settings_of(box.home).keys() == expected.keys()
    box.cli(*undo, stdin="yes\n", **elsewhere)
    assert settings_of(box.home) == before
    assert not (box.home / "skills/new").exists()


def test_no_answer_cancels(box, source):
    assert "cancelled" in box.cli("install", source, code=64).err
    assert not box.home.exists()


def test_the_result_is_checked_on_a_copy_before_the_question(box, source):
    box.one_call()
    before = tree(box.home)
    write(source, {"agents/a.yaml": CODEX + "modle: x\n", "processes/p.yaml": "prompt: gone\n"})
    done = box.cli("install", source, stdin="yes\n", code=64)
    assert "agents/a.yaml:2: error: modle" in done.err
    assert "gone" in done.err
    assert "may need one newer than agister" in done.err.splitlines()[-1]
    assert "Type yes" not in done.err
    assert "agister-staged" not in done.err
    assert tree(box.home) == before
    assert not list((box.root / "tmp").iterdir())


def test_an_install_that_breaks_a_document_of_home_is_refused(box, source):
    box.settings({"agents/own.yaml": CODEX + "effort: low\n"})
    write(source, {"runtimes/codex.yaml": "efforts: [high]\n"})
    assert "agents/own.yaml:2" in box.cli("install", source, "--yes", code=64).err


def test_install_and_restore_run_on_settings_that_fail_check(box, source):
    broken = {
        "agents/a.yaml": b"\xff",
        "agents/b.yaml": CODEX,
        "agents/b.toml": "",
        "service.toml": "[",
    }
    box.settings(broken | {"processes/p.yaml": "prompt: gone\n"})
    box.files({".agister/layer.yaml": "["})
    before = settings_of(box.home)
    done = box.cli("install", source, "--yes")
    assert "(not text)" in done.out
    assert "service.toml:1: warning" in done.out
    assert (box.home / "agents/a.yaml").read_text() == CODEX
    box.cli("install", "--yes", "--restore", *stamps_in(box.home))
    assert settings_of(box.home) == before


def test_nothing_is_written_if_home_changed_after_the_plan_was_shown(box, source):
    waiting = box.start("install", source)
    assert b"Type yes" in waiting.process.stderr.readline()
    box.settings({"prompts/meanwhile.md": "x"})
    assert "changed after the plan was shown" in waiting.finish(64, b"yes\n").err
    assert tree(box.home) == {"prompts/meanwhile.md": b"x"}


def _link(source):
    (source / "notes").symlink_to("agents")


def _linked_skill(source):
    (source / "skills/s").mkdir(parents=True)
    (source / "skills/s/SKILL.md").symlink_to("../../agents/a.yaml")


def _piped_skill(source):
    (source / "skills/s").mkdir(parents=True)
    os.mkfifo(source / "skills/s/SKILL.md")


def _leaking_skill(source):
    write(source.parent, {"private": "x", f"{source.name}/skills/s/SKILL.md": "x"})
    (source / "skills/s/key").symlink_to(source.parent / "private")


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (_link, "notes: a symbolic link"),
        (_linked_skill, "skill s has no SKILL.md that is a regular file"),
        (_piped_skill, "skill s has no SKILL.md that is a regular file"),
        (_leaking_skill, "key: a skill holds only files, and links that stay within"),
        (shutil.rmtree, "is not a directory"),
        (lambda source: shutil.rmtree(source / "agents"), "holds no settings"),
    ],
)
def test_a_folder_that_cannot_be_installed_is_refused(box, source, spoil, said):
    spoil(source)
    assert said in box.cli("install", source, "--yes", code=64).err
    assert not box.home.exists()


def test_a_directory_in_the_way_refuses_before_anything_is_written(box, source):
    write(source, {"prompts/p.md": "x"})
    (box.home / "prompts/p.md").mkdir(parents=True)
    assert "p.md is a directory" in box.cli("install", source, "--yes", code=64).err
    assert tree(box.home) == {}


def test_a_document_of_home_that_is_a_link_stays_one(box, source):
    write(box.notes, {"a.yaml": "runtime: claude-code\n"})
    (box.home / "agents").mkdir(parents=True)
    (box.home / "agents/a.yaml").symlink_to(box.notes / "a.yaml")
    box.cli("install", source, "--yes")
    assert (box.home / "agents/a.yaml").is_symlink()
    assert (box.notes / "a.yaml").read_text() == CODEX


def old_backups(box, *stamps):
    for stamp in stamps:
        shutil.copytree(FIXTURE, box.home / "backups" / stamp)
    return list(stamps)


def test_the_last_five_backups_are_kept_and_an_empty_install_makes_none(box, source):
    old = old_backups(box, *(f"2001010{day}T000000.000000Z" for day in range(1, 6)))
    box.cli("install", source, "--yes")
    assert "nothing to write" in box.cli("install", source).out
    assert stamps_in(box.home)[:-1] == old[1:]
    assert len(list((box.home / "backups").glob(".*"))) == 1  # its .gitignore
    assert old[1] in box.cli("install", "--restore", old[0], code=64).err


def test_a_new_backup_is_kept_even_if_the_clock_has_gone_back(box, source):
    old_backups(box, *(f"2999010{day}T000000.000000Z" for day in range(1, 6)))
    assert box.cli("install", source, "--yes").out.split()[-1] in stamps_in(box.home)


def test_a_backup_in_the_first_format_is_restored(box):
    (stamp,) = old_backups(box, "20260101T000000.000000Z")
    box.settings(
        {
            "agents/claude.yaml": CODEX,
            "prompts/added.md": "x",
            "skills/added/SKILL.md": "x",
            "skills/shared/SKILL.md": "x",
            "skills/shared/mine.txt": "x",
        }
    )
    box.cli("install", "--restore", stamp, "--yes")
    assert settings_of(box.home) == {
        "agents/claude.yaml": b"runtime: claude-code\nmodel: opus\n",
        "skills/shared/mine.txt": b"x",
    }
    assert not (box.home / "skills/added").exists()
    ours = tree(box.home / "backups" / stamps_in(box.home)[-1])
    assert ours["backup.json"].startswith(b'{"schema":"agister.backup/v1","created":[],"replaced"')


@pytest.mark.parametrize(
    ("manifest", "said"),
    [
        ({"replaced": ["agents/missing.yaml"]}, "is damaged"),
        ({"created": ["../repo/README.md"]}, "outside home"),
        ({"schema": "agister.backup/v2"}, "upgrade Agister"),
    ],
)
def test_a_backup_that_cannot_be_trusted_is_refused(box, manifest, said):
    empty = {"schema": "agister.backup/v1", "created": [], "replaced": []}
    box.settings({"backups/1/backup.json": empty | manifest})
    assert said in box.cli("install", "--restore", "1", "--yes", code=64).err
    assert (box.repo / "README.md").exists()


def test_a_stored_backup_tells_an_edited_file_from_one_that_is_as_installed(box):
    shutil.copytree(FIXTURE.with_name("backup-digests-v1"), box.home / "backups/1")
    box.settings({"prompts/a.md": b"First.\n", "prompts/b.md": b"Edited.\n"})
    plan = box.cli("install", "--restore", "1", "--yes").out
    assert "  remove  prompts/a.md\n  remove  prompts/b.md\n      -Edited.\n" in plan
    assert settings_of(box.home) == {}
