"""`agister guard manifest`."""

import json
import re
import shlex
import shutil
from pathlib import Path

import jsonschema_rs
import pytest
import yaml
from markdown_it import MarkdownIt

from agister.guards.manifest.model import FILES, MANIFEST, SCHEMA

TESTS = Path(__file__).parents[2]
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
PROJECT = {
    "package.json": {
        "name": "@acme/shop",
        "description": "A shop.\ufffe",
        "bin": "cli.js",
        "repository": {"url": "git+https://github.com/acme/shop.git"},
        "scripts": {"test": "jest", "pretest": "tsc", "prepare": "husky", "preview": "vite"},
    },
    "pnpm-lock.yaml": "",
    "Makefile": b"""\
.PHONY: lint \\\r
  clean\r
CC := gcc\r
define recipe\r
hidden: ## Not a target\r
endef\r
lint: dep ## Check the style\r
\techo no: ## target\r
clean: X = 1\r
clean:\r
main.o: main.c\r
""",
    "justfile": "set x := 'y'\n# Ship it\n[group('a')]\nship to='a':\n  go\n[private]\nhelp:\n",
    "AGENTS.md": "# Rules\n",
    "docs/a (b).md": "# The <b>guide</b>\n",
    ".claude/skills/pay/SKILL.md": f"""
        ---
        name: pay
        description: 'Pay: "now" [x](y) <img> `a[0]` {"😀" * 100} {TOKEN}'
        ---
    """,
    ".agister/verifies/repo.yaml": {"command": "API_TOKEN=s3cr3tV4lue99xyz make lint"},
    ".agister/prompts/p.md": "Work.\n",
    ".agister/processes/p.yaml": {
        "prompt": "p",
        "input": {"params": {"brief": {}, "depth": {"default": 1}, "mode": {}}},
    },
    ".agister/workflows/fix.yaml": {
        "description": "Fix\n  a fault.",
        "call": {"uses": "process:p", "agent": "in_home", "with": {"mode": "quick"}},
    },
    ".agister/workflows/private.yaml": {"steps": [{"run": "true"}]},
    ".agister/guards.yaml": """
        manifest:
          docs: [docs/]
          exclude: [workflow:priv*]
          commands:
            make-clean: {command: make clean, description: Tidy up., docs: [AGENTS.md]}
    """,
}
SMALL = {".agister/guards.yaml": "manifest: {description: A shop., url: https://example.com}\n"}
WORKFLOW = {".agister/workflows/new.yaml": {"description": "New.", "steps": [{"run": "true"}]}}


def guard(box, *flags, **options):
    return box.cli("guard", "manifest", "--json", *flags, **options).json


def found(report):
    return {(issue["rule"], issue["file"]) for issue in report["issues"]}


def follow(box, report, rule, **options):
    fix = next(issue["fix"] for issue in report["issues"] if issue["rule"] == rule)
    return box.cli(*shlex.split(re.search("`agister (.*?)`", fix)[1]), "--json", **options).json


def test_the_files_list_what_the_repository_has_and_keep_its_text_as_text(box):
    box.files(PROJECT)
    (box.repo / "CLAUDE.md").symlink_to("AGENTS.md")
    assert guard(box, "--apply")["issues"] == []
    texts = {name: (box.repo / name).read_text() for name in FILES}
    manifest = json.loads(texts[MANIFEST])
    jsonschema_rs.validate(json.loads(texts[SCHEMA]), manifest)
    assert {c["name"]: c["description"] for c in manifest["commands"]} == {
        "just-ship": "Ship it",
        "make-clean": "Tidy up.",
        "make-lint": "Check the style",
        "pnpm-preview": "",
        "pnpm-test": "",
        "shop": "A program that the project installs.",
        "verify-repo": "A check that an agent's work must pass.",
    }
    (workflow,) = manifest["workflows"]
    assert (workflow["command"], workflow["description"]) == ("agister run fix", "Fix a fault.")
    params = [(param["name"], param["required"]) for param in workflow["params"]]
    assert params == [("brief", True), ("depth", False)]
    assert [doc["name"] for doc in manifest["docs"]] == ["README.md", "AGENTS.md", "The guide"]
    for text in texts.values():
        assert not any(word in text for word in (TOKEN, "s3cr3t", str(box.root), "private"))

    base = "https://raw.githubusercontent.com/acme/shop/HEAD/"
    assert texts["llms.txt"].startswith("# @acme/shop\n\n> A shop.\ufffe\n\n## Docs\n")
    assert f"- [The guide]({base}docs/a%20%28b%29.md)\n" in texts["llms.txt"]
    assert "[x](y) &lt;img&gt; <code>a[0]</code>" in MarkdownIt().render(texts["AGENT_SKILLS.md"])
    skill = yaml.safe_load(texts["agenticweb.md"].split("---\n")[1])["capabilities"][-1]
    assert (skill["id"], skill["url"]) == ("skill-pay", f"{base}.claude/skills/pay/SKILL.md")
    assert skill["description"].startswith('Pay: "now"')
    assert len(skill["description"].encode("utf-16-le")) <= 320


@pytest.mark.slow
def test_a_clone_that_has_files_for_links_gives_the_same_reports(box):
    skill = "---\nname: pay\ndescription: Pay a bill.\n---\nPay.\n"
    box.files({**SMALL, "AGENTS.md": "# Rules\n", "skills/pay/SKILL.md": skill})
    (box.repo / "CLAUDE.md").symlink_to("AGENTS.md")
    (box.repo / ".claude").mkdir()
    (box.repo / ".claude/skills").symlink_to("../skills")
    guard(box, "--apply")
    box.commit()
    box.git("clone", "-q", "-c", "core.symlinks=false", ".", clone := box.root / "other")
    assert (clone / "CLAUDE.md").read_text() == "AGENTS.md"
    expected = box.cli("guard", "--json").json
    assert box.cli("guard", "--json", cwd=clone).json == expected
    assert box.cli("guard", "--staged", "--json", cwd=clone).json == expected
    (clone / "CLAUDE.md").write_text("Run `make none`.\n")
    assert "missing-target" in box.cli("guard", "instructions", cwd=clone, code=1).out


@pytest.mark.slow
def test_a_check_holds_in_another_clone_with_another_home_and_line_ends(box):
    box.commit(PROJECT)
    box.settings({"workflows/new.yaml": {"steps": []}, "guards.yaml": "manifest: {name: Mine}\n"})
    box.settings({"workflows/fix.yaml": {"input": {"params": {"mine": {}}}}})
    guard(box, "--apply")
    box.commit()
    box.git("clone", "-q", "-c", "core.autocrlf=true", ".", clone := box.root / "other")
    reordered = json.dumps(json.loads((clone / MANIFEST).read_text()), sort_keys=True)
    (clone / MANIFEST).write_text(reordered)
    front = clone / "agenticweb.md"
    front.write_text(front.read_text().replace('"1"', "'1'"))
    report = guard(box, "--apply", cwd=clone / "docs", env={"AGISTER_HOME": str(box.notes)})
    assert (report["changes"], report["issues"]) == ([], [])


@pytest.mark.slow
def test_stale_and_missing_files_are_mended_as_advised_and_staged_ones_are_judged_alone(box):
    box.commit({"llms.txt": "Mine.\n"})
    skipped = guard(box)
    assert skipped["status"] == "skipped"
    box.files(SMALL)
    box.cli(*shlex.split(re.search("`agister (.*?)`", skipped["summary"])[1]))
    box.commit()
    box.files(WORKFLOW | {"agenticweb.md": None})
    assert guard(box, "--staged")["status"] == "pass"
    report = guard(box, code=1)
    theirs = ("output-not-generated", "llms.txt")
    assert found(report) == {
        ("output-stale", MANIFEST),
        ("output-missing", "agenticweb.md"),
        theirs,
    }
    stale = report["issues"][0]["line"]
    assert '"workflows"' in (box.repo / MANIFEST).read_text().split("\n")[stale - 1]
    assert found(follow(box, report, "output-stale")) == {theirs}
    box.git("add", ".agister")
    assert ("output-stale", MANIFEST) in found(guard(box, "--staged", code=1))
    assert (box.repo / "llms.txt").read_text() == "Mine.\n"


@pytest.mark.slow
def test_what_a_person_wrote_is_replaced_only_by_force_and_is_saved_first(box):
    box.commit(SMALL | {".gitignore": "llms.txt\n", "llms.txt": "Ignored.\n"})
    (outside := box.notes / "page").write_text("Outside.\n")
    (box.repo / "agenticweb.md").symlink_to(outside)
    guard(box, "--apply")
    edits = {
        MANIFEST: (box.repo / MANIFEST).read_bytes().replace(b'"skills": []', b'"skills": 1'),
        "AGENT_SKILLS.md": (box.repo / "AGENT_SKILLS.md").read_bytes() + b"My note.\n",
    }
    box.files(edits)
    report = guard(box, "--apply", code=1)
    left = {("output-ignored", "llms.txt"), ("output-not-generated", "agenticweb.md")}
    edited = {("output-edited", name) for name in edits}
    assert found(report) == left | edited | {("manifest-schema", MANIFEST)}
    forced = follow(box, report, "output-edited")
    assert {c["path"]: Path(c["saved"]).read_bytes() for c in forced["changes"]} == edits
    assert found(forced) == left
    assert (outside.read_text(), (box.repo / "llms.txt").read_text()) == (
        "Outside.\n",
        "Ignored.\n",
    )

    box.files({".agister/guards.yaml": "manifest: {omit: [AGENT_SKILLS.md, agenticweb.md]}\n"})
    follow(box, guard(box, code=1), "output-left-over")
    assert not (box.repo / "AGENT_SKILLS.md").exists()
    assert (box.repo / "agenticweb.md").is_symlink()


def test_faulty_sources_are_named_at_their_lines(box):
    settings = """
        manifest:
          url: https://me:hunter2@example.com
          docs: [gone/]
          exclude: [workflow:typo]
          commands: {a: {command: a, docs: [gone.md]}}
    """
    files = {"package.json": "{\n,", ".agister/workflows/bad.yaml": "description: A\nstepz: 1\n"}
    box.files({".agister/guards.yaml": settings, **files})
    report = guard(box, "--apply", code=1)
    assert {(i["rule"], Path(i["file"]).name, i["line"]) for i in report["issues"]} == {
        ("manifest-url", "guards.yaml", 2),
        ("manifest-path", "guards.yaml", 3),
        ("exclude-unused", "guards.yaml", 4),
        ("manifest-path", "guards.yaml", 5),
        ("description-missing", "guards.yaml", 1),
        ("source-unreadable", "package.json", 2),
        ("source-unreadable", "bad.yaml", 2),
    }
    assert "hunter2" not in json.dumps(report) + (box.repo / MANIFEST).read_text()
    bad = [issue for issue in report["issues"] if issue["file"].endswith("bad.yaml")]
    assert "stepz" in json.dumps(follow(box, {"issues": bad}, "source-unreadable", code=None))


def test_the_rules_are_listed_anywhere_and_the_page_has_each(box):
    page = (TESTS.parent / "docs/reference/guard-manifest.md").read_text()
    rules = guard(box, "--rules", cwd=box.notes)["rules"]
    documented = re.findall(r"(?m)^\| `([a-z-]+)` \| (error|warning) \|", page)
    assert [(rule["id"], rule["severity"]) for rule in rules if rule["reason"]] == documented
    assert "--rules" in guard(box, "--apply", "--rules", code=64)["error"]["message"]


def test_files_of_the_first_format_are_still_known_as_generated(box):
    shutil.copytree(TESTS / "fixtures/manifest-v1", box.repo, dirs_exist_ok=True)
    box.files(SMALL)
    report = guard(box, "--apply")
    assert report["issues"] == []
    assert {change["action"] for change in report["changes"]} == {"updated"}


@pytest.mark.slow
def test_settings_ask_for_the_files_and_staged_sources_leave_a_draft_out(box):
    box.commit(SMALL)
    assert ("output-missing", MANIFEST) in found(guard(box, code=1))
    box.files(WORKFLOW | {"llms.txt": "Mine, and not staged.\n"})
    assert guard(box, "--apply", "--staged")["counts"]["workflows"] == 0
    assert (box.repo / "llms.txt").read_text() == "Mine, and not staged.\n"
    box.git("add", ".", ":!.agister")
    assert guard(box, "--staged")["status"] == "pass"
