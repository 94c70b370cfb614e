"""`guard skills`: mirrors, `--apply` and `--force`."""

import shutil
from pathlib import Path

import pytest

from support.box import write

OURS, THEIRS = ".claude/skills", ".agents/skills"


def skill(name, body="Do it."):
    return f"---\nname: {name}\ndescription: About {name}\n---\n{body}\n"


def in_both(files):
    return {f"{top}/{name}": text for top in (OURS, THEIRS) for name, text in files.items()}


def guard(box, *flags, code=0, cwd=None):
    return box.cli("guard", "skills", "--json", *flags, code=code, cwd=cwd).json


def found(report):
    return {issue["file"].removeprefix(f"{THEIRS}/"): issue["rule"] for issue in report["issues"]}


def changed(report):
    return {c["path"].removeprefix(f"{THEIRS}/"): c["action"] for c in report["changes"]}


def declare(box, **fields):
    box.files({".agister/guards.yaml": {"skills": fields}})


def test_a_teammates_clone_tells_stale_copies_from_hand_edits_and_only_force_drops_those(box):
    names = ("a/stale.md", "a/edited.md", "a/run.sh", "gone/notes.md", "a/becomes")
    box.commit(in_both({"a/SKILL.md": skill("a"), **dict.fromkeys(names, "one\ntwo\n")}))
    box.files({f"{OURS}/a/becomes": None, f"{OURS}/gone/notes.md": None})
    (box.repo / OURS / "a/run.sh").chmod(0o755)
    box.commit(
        {
            f"{OURS}/a/stale.md": "one\n2\n",
            f"{OURS}/a/becomes/ü [x].png": b"\0\r\n\xff",
            f"{THEIRS}/a/edited.md": "one\ntwo\nmine\n",
            f"{THEIRS}/a/extra.md": "mine\n",
            f"{THEIRS}/README.md": "These are copies.\n",
        }
    )
    clone = box.root / "clone"
    box.git("clone", "-q", "-c", "core.autocrlf=true", box.repo, clone)
    by_hand = {"a/edited.md": "mirror-edited", "a/extra.md": "mirror-extra"}
    report = guard(box, code=1, cwd=clone)
    assert report["schema"] == "agister.guard.skills/v1"
    assert found(report) == {
        **by_hand,
        **dict.fromkeys(("a/stale.md", "gone/notes.md", "a/becomes"), "mirror-stale"),
        "a/run.sh": "mirror-mode",
        "a/becomes/ü [x].png": "mirror-missing",
    }
    assert [issue["line"] for issue in report["issues"] if issue["line"]] == [3, 2]

    assert found(guard(box, "--apply", code=1, cwd=clone)) == by_hand
    assert (clone / THEIRS / "a/edited.md").read_text() == "one\ntwo\nmine\n"
    assert not (clone / THEIRS / "gone").exists()

    report = guard(box, "--apply", "--force", cwd=clone)
    saved = [Path(change["saved"]).read_bytes() for change in report["changes"]]
    assert saved == [b"mine\r\n", b"one\r\ntwo\r\nmine\r\n"]
    box.git("add", "-A", cwd=clone)
    tree = box.git("write-tree", cwd=clone)
    difference = box.git("diff", "--name-only", f"{tree}:{OURS}", f"{tree}:{THEIRS}", cwd=clone)
    assert difference == "README.md"


@pytest.mark.slow
def test_a_declared_mirror_is_made_and_follows_edits_that_were_never_committed(box):
    box.git("checkout", "-q", "--orphan", "new")
    declare(box, canonical="./skills/", mirrors=[THEIRS], unmirrored=["*/agents/", "/own/"])
    box.files({"skills/a/SKILL.md": skill("a"), "skills/own/SKILL.md": skill("own")})
    box.files({f"{THEIRS}/a/agents/openai.yaml": "{}"})
    assert changed(guard(box, "--apply")) == {"a/SKILL.md": "added"}
    box.git("add", "-A")
    for body in ("Second.", "Third."):
        box.files({"skills/a/SKILL.md": skill("a", body)})
        (change,) = guard(box, "--apply")["changes"]
    assert Path(change["saved"]).read_text() == skill("a", "Second.")  # git never had it
    assert (box.repo / THEIRS / "a/SKILL.md").read_text() == skill("a", "Third.")

    box.git("add", "skills")
    assert found(guard(box, "--staged", code=1)) == {"a/SKILL.md": "mirror-edited"}


@pytest.mark.slow
def test_with_no_settings_folders_that_are_adapted_to_their_cli_give_no_error(box):
    assert guard(box)["status"] == "skipped"
    box.commit(
        {
            f"{OURS}/a/SKILL.md": skill("a", "For Claude."),
            f"{OURS}/b/SKILL.md": skill("b"),
            f"{THEIRS}/a/SKILL.md": skill("a", "For Codex."),
            f"{THEIRS}/own/SKILL.md": skill("own"),
            ".gemini/skills/apart/SKILL.md": skill("apart"),
            **{f"web/{path}": text for path, text in in_both({"w/SKILL.md": skill("w")}).items()},
        }
    )
    report = guard(box)
    assert found(report) == {"a": "copies-differ", THEIRS: "copies-differ"}
    assert [each["name"] for each in report["skills"]] == ["a", "apart", "b", "own", "w"]
    assert [(each["path"], each["confirmed"]) for each in report["mirrors"]] == [
        (THEIRS, False),
        (f"web/{THEIRS}", True),
    ]
    declare(box, mirrors=[])
    assert guard(box, "--apply")["issues"] == []
    box.files({".agister/guards.yaml": None})
    report = guard(box, "--apply", "--force")
    assert changed(report) == {"a/SKILL.md": "updated", "b/SKILL.md": "added"}


@pytest.mark.slow
def test_links_are_mirrors_and_nothing_is_written_through_one(box):
    box.files({f"{THEIRS}/{name}/SKILL.md": skill(name) for name in ("a", "new")})
    (box.repo / OURS).mkdir(parents=True)
    for name in ("a", "gone"):
        (box.repo / OURS / name).symlink_to(f"../../{THEIRS}/{name}")
    (box.repo / ".codex").symlink_to(".agents")
    report = guard(box, "--apply")
    assert report["mirrors"] == [{"path": OURS, "canonical": THEIRS, "confirmed": True}]
    assert [path.name for path in sorted((box.repo / OURS).iterdir())] == ["a", "new"]
    assert str((box.repo / OURS / "new").readlink()) == f"../../{THEIRS}/new"

    outside = box.root / "outside"
    write(outside, {"SKILL.md": "not ours\n"})
    (box.repo / OURS / "new").unlink()
    for link in (f"{OURS}/new", ".gemini", f"{THEIRS}/a/out"):
        (box.repo / link).symlink_to(outside)
    declare(box, canonical=THEIRS, mirrors=[OURS, ".codex/skills", ".gemini/skills"])
    assert changed(guard(box, "--apply", code=1)) == {f"{OURS}/new": "blocked"}
    assert found(guard(box, "--apply", "--force", code=1)) == {
        ".agister/guards.yaml": "skills-folder",
        "a/out": "skill-file-unread",
    }
    assert [(p.name, p.read_text()) for p in outside.iterdir()] == [("SKILL.md", "not ours\n")]


@pytest.mark.slow
def test_an_ignored_mirror_is_written_but_not_checked_and_a_sparse_one_is_left(box):
    declare(box, canonical=OURS, mirrors=[THEIRS])
    files = {f"{OURS}/a/SKILL.md": skill("a"), f"{OURS}/a/b.md": "b\n"}
    box.commit({**files, ".gitignore": ".agents/\n"})
    assert guard(box)["issues"] == []
    box.files({f"{THEIRS}/a/b.md": "mine\n", f"{THEIRS}/a/.env": "mine\n"})
    assert changed(guard(box, "--apply")) == {"a/SKILL.md": "added", "a/b.md": "kept"}
    assert changed(guard(box, "--apply", "--force")) == {"a/b.md": "updated"}

    box.commit({".gitignore": None, f"{THEIRS}/a/.env": None, f"{OURS}/a/b.md": "newer\n"})
    box.git("sparse-checkout", "set", ".claude", ".agister")
    report = guard(box, "--apply", code=1)
    assert (changed(report), found(report)) == ({"a/b.md": "blocked"}, {"a/b.md": "mirror-stale"})


@pytest.mark.slow
def test_bad_settings_and_flags_change_nothing(box):
    box.commit(in_both({"a/SKILL.md": skill("a")}))
    declare(box, canonical=OURS, mirrors=["../up", ".git/hooks", ".", f"{OURS}/a"])
    refusal = box.cli("guard", "skills", "--apply", code=64).err
    assert refusal.count("is not a folder inside") == 3
    assert f"{OURS}/a overlaps {OURS}" in refusal
    declare(box, canonical=OURS, mirrors=[THEIRS])
    shutil.rmtree(box.repo / OURS)
    report = guard(box, "--apply", "--force", code=1)
    assert (changed(report), found(report)) == ({}, {".agister/guards.yaml": "skills-folder"})
    assert "add --apply" in box.cli("guard", "skills", "--force", code=64).err
    assert "leave out" in box.cli("guard", "skills", "--apply", "--staged", code=64).err


@pytest.mark.slow
def test_a_filter_a_submodule_and_canonical_links_do_not_pass_for_hand_edits(box):
    box.git("config", "filter.turn.clean", "tr a-z n-za-m")
    box.git("config", "filter.turn.smudge", "tr a-z n-za-m")
    box.git("clone", "-q", box.repo, f"{OURS}/module")
    box.files({".gitattributes": "*.dat filter=turn\n", **in_both({"a/b.dat": "old\n"})})
    for top in (OURS, THEIRS):
        (box.repo / top / "a/same").symlink_to("b.dat")
    (box.repo / OURS / "a/guide.md").symlink_to("../../../guide.md")
    box.commit({"guide.md": "old\n", f"{THEIRS}/a/guide.md": "old\n"})
    declare(box, mirrors=[THEIRS])
    box.files({f"{OURS}/a/b.dat": "new\n", "guide.md": "new\n"})
    report = guard(box, "--apply")
    assert changed(report) == {"a/b.dat": "updated", "a/guide.md": "updated"}
    assert found(report) == {}


@pytest.mark.slow
def test_with_no_settings_an_empty_folder_is_filled_and_its_drift_is_an_error(box):
    box.files({f"{OURS}/{name}/SKILL.md": skill(name) for name in "ab"})
    assert "no mirror yet" in box.cli("guard", "skills", "--apply").out
    (box.repo / THEIRS).mkdir(parents=True)
    assert changed(guard(box, "--apply")) == {"a/SKILL.md": "added", "b/SKILL.md": "added"}
    box.files({f"{THEIRS}/a/SKILL.md": skill("a", "Mine."), f"{THEIRS}/b/SKILL.md": None})
    assert found(guard(box, code=1)) == {
        "a/SKILL.md": "mirror-edited",
        "b/SKILL.md": "mirror-missing",
    }
