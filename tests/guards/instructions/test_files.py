"""Agreement, terms, size and the evidence of each file."""

import hashlib
import shutil

import pytest

TEXT = "# AGENTS.md\n\n## Style\n\n- Keep functions short.\n- Name things plainly.\n"


def report(box, code=None):
    return box.cli("guard", "instructions", "--json", code=code).json


def found(box, code=None):
    issues = report(box, code)["issues"]
    return [(issue["file"], issue["line"], issue["rule"]) for issue in issues]


def test_a_link_an_import_a_pointer_and_a_copy_agree(box):
    assert report(box, 0)["status"] == "skipped"
    own = (
        "# Gemini\nFor Gemini CLI.\n\n## Style\n- Keep functions  short.\n- Name things plainly.\n"
    )
    box.files(
        {
            "AGENTS.md": TEXT,
            "CLAUDE.md": "@AGENTS.md\n@docs/more.md\n\nPlan first.\n",
            "docs/more.md": "@../CLAUDE.md\n",
            "GEMINI.md": f"{own}## Gemini only\nUse the web tool.\n",
            ".github/copilot-instructions.md": "Follow [these](../AGENTS.md).\n",
            ".windsurfrules": TEXT.replace("\n", "\r\n").encode("utf-16"),
        }
    )
    (box.repo / ".cursorrules").symlink_to("AGENTS.md")
    result = report(box, 0)
    assert (result["schema"], result["issues"]) == ("agister.guard.instructions/v1", [])
    files = {file.pop("path"): file for file in result["files"]}
    assert files["AGENTS.md"] == {
        "digest": f"sha256:{hashlib.sha256(TEXT.encode()).hexdigest()}",
        "bytes": len(TEXT),
        "lines": 6,
        "headings": [
            {"level": 1, "text": "AGENTS.md", "line": 1},
            {"level": 2, "text": "Style", "line": 3},
        ],
        "link_to": None,
        "imports": [],
        "terms_present": [],
        "terms_missing": [],
    }
    assert files[".cursorrules"]["link_to"] == "AGENTS.md"
    assert files["CLAUDE.md"]["imports"] == ["AGENTS.md", "docs/more.md"]


@pytest.mark.slow
@pytest.mark.parametrize("names", [("AGENTS.md", "CLAUDE.md"), ("CLAUDE.md", "AGENTS.md")])
def test_a_copy_that_missed_a_change_is_stale(box, names):
    edited, left = names
    box.commit({edited: TEXT, left: TEXT})
    box.files({edited: f"{TEXT}- Write tests.\n"})
    assert found(box, 1) == [(left, 0, "stale-copy")]
    box.commit()
    box.commit({edited: TEXT.replace("short", "small")})
    [issue] = report(box, 1)["issues"]
    assert (issue["file"], issue["line"], issue["rule"]) == (left, 5, "stale-copy")
    box.files({left: issue["fix"].split("`")[1]})
    assert found(box, 0) == []


def test_opposite_rules_conflict_and_separate_texts_get_a_warning(box):
    box.files(
        {
            "AGENTS.md": """
                Always squash commits. Never use yarn.

                - Use `pnpm` to install.
                - The line length is 88.

                ## Front end
                Indent with tabs.
                """,
            "CLAUDE.md": """
                @AGENTS.md

                Do not squash commits. Never use bun.

                - Use `npm` to install.
                - The line length is 100.

                ## Back end
                Indent with spaces.
                """,
            "web/AGENTS.md": "Never squash commits.\n",
            "web/GEMINI.md": "Be brief.\n",
        }
    )
    assert found(box, 1) == [
        *(("CLAUDE.md", line, "conflict") for line in (3, 5, 6)),
        ("CLAUDE.md", 9, "may-disagree"),
        ("web/GEMINI.md", 1, "may-disagree"),
    ]


def test_what_the_settings_require(box):
    box.files(
        {
            ".agister/guards.yaml": """
                instructions:
                  required_terms: [keep functions short, plain]
                  max_lines: 5
                  files:
                    - {path: ./docs/runbook.md, required_terms: [rollback], max_bytes: 8}
                    - {path: docs/copy.md, same_as: docs/runbook.md, max_lines: 9}
                    - {path: LEARNINGS.md}
                """,
            "AGENTS.md": TEXT.replace("functions ", "functions\n  "),
            "CLAUDE.md": "@AGENTS.md\n",
            "docs/runbook.md": "Do\na Rollback.\n",
            "docs/copy.md": "Do\n\n\n\n\nnothing.\n",
        }
    )
    assert found(box, 1) == [
        (".agister/guards.yaml", 7, "missing-file"),
        ("AGENTS.md", 0, "missing-term"),
        ("AGENTS.md", 6, "too-long"),
        ("docs/copy.md", 6, "stale-copy"),
        ("docs/runbook.md", 2, "too-long"),
    ]
    claude = report(box)["files"][1]
    assert (claude["terms_present"], claude["terms_missing"]) == (
        ["keep functions short"],
        ["plain"],
    )


@pytest.mark.slow
def test_codex_cuts_the_files_of_a_folder_and_those_above_it_together(box):
    line = "word " * 19 + "word\n"
    box.files({"AGENTS.md": line * 300, "a/AGENTS.md": line * 40, "b/AGENTS.md": line * 20})
    assert found(box, 0) == [("AGENTS.md", 201, "long-file"), ("a/AGENTS.md", 28, "cut-off")]
    box.files({".codex/config.toml": "project_doc_max_bytes = 65536"})
    box.files({".agister/guards.yaml": "instructions: {max_lines: 300}"})
    assert found(box, 0) == []


def test_files_that_cannot_be_used_are_named_and_no_secret_is_shown(box, tmp_path):
    token = "ghp_" + "a1B2c3" * 6
    (tmp_path / "outside.md").write_text("# Private heading\n")
    box.files(
        {
            "a/AGENTS.md": b"fine\ncaf\xe9\n",
            "b/AGENTS.md": b"x" * (2 << 20),
            "c/AGENTS.md": f"# {token}\n<<<<<<< HEAD\n```\n<<<<<<< shown\n```\n",
        }
    )
    (box.repo / "CLAUDE.md").symlink_to("AGENTS.md")
    (box.repo / "GEMINI.md").symlink_to(tmp_path / "outside.md")
    assert found(box, 1) == [
        ("CLAUDE.md", 0, "unreadable-file"),
        ("GEMINI.md", 0, "outside-link"),
        ("a/AGENTS.md", 2, "unreadable-file"),
        ("b/AGENTS.md", 0, "unreadable-file"),
        ("c/AGENTS.md", 2, "merge-marker"),
    ]
    shown = str(report(box))
    assert token not in shown
    assert "Private" not in shown


@pytest.mark.slow
def test_a_pointer_of_lfs_is_fetched_as_advised(box, tmp_path):
    (box.bin / "git-lfs").symlink_to(shutil.which("git-lfs") or pytest.skip("needs git-lfs"))
    box.git("lfs", "install", "--skip-smudge", "--skip-repo")
    box.commit({".gitattributes": "AGENTS.md filter=lfs\n", "AGENTS.md": TEXT})
    clone = tmp_path / "clone"
    box.git("clone", "-q", "--depth=1", box.repo.as_uri(), clone)
    [issue] = box.cli("guard", "instructions", "--json", cwd=clone, code=1).json["issues"]
    box.git(*issue["fix"].split("`")[1].split()[1:], cwd=clone)
    assert box.cli("guard", "instructions", "--json", cwd=clone).json["files"][0]["lines"] == 6
