"""`agister route`: what it picks, why, and within which budget."""

import pytest

from agister.guards.route.tokens import count_tokens
from agister.guards.route.words import folded, has_term
from support.box import write

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
SAMPLES = {  # with their tokens in cl100k_base
    "Run `make test` before you commit, and keep each change small.\n": 15,
    "def get_user(id: int) -> User:\n    return db.users[id]\n": 16,
    "提交之前请先运行全部测试，并保持每次修改足够小。": 21,  # noqa: RUF001
    "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b": 26,
}
RULES = """
route:
  always: {runbooks: [docs/basics.md]}
  rules:
    docs: {terms: [doc, release notes], runbooks: [docs/big.md, docs/style.md], reason: House style}
    db: {paths: ["*.sql"], skills: [migrate], checks: ["verify:db", make lint]}
  profiles:
    small: {max_tokens: 200, automatic: false}
    one: {rules: [db, docs], max_rules: 1, always: {}}
"""


def skill(name, description, more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\nSteps of {name}.\n"


def names(items):
    return [item["path"] or item["name"] for item in items]


@pytest.fixture
def ruled(box):
    box.files(
        {
            ".agister/guards.yaml": RULES,
            ".agister/verifies/db.yaml": {"command": "make db"},
            ".agister/verifies/repo.yaml": {"command": "make all"},
            ".claude/skills/migrate/SKILL.md": skill("migrate", "Alter tables."),
            "docs/basics.md": b"\xef\xbb\xbfBasics.\r\n```sh\r\nmake\r\n```\r\n",
            "docs/big.md": "A long page. " * 300,
            "docs/style.md": "Be plain.\n",
            "db/a.sql": "",
        }
    )
    return box


def test_with_no_settings_it_picks_from_the_repository(box):
    (box.root / "secret").write_text("not for a pack")
    box.files(
        {
            "AGENTS.md": "Root rules.\n",
            "CLAUDE.md": "@AGENTS.md\n@docs/more.md\n",
            "docs/more.md": f"More rules. Log in with {TOKEN}.\n",
            "Makefile": "test:\n\ttrue\n",
            "pnpm-lock.yaml": "",
            "web app/package.json": {"scripts": {"test": "vitest"}},
            "web app/AGENTS.md": "Web rules.\n",
            "api/AGENTS.md": "API rules.\n",
            "api/main.py": "",
            "other/AGENTS.md": "Other rules.\n",
            ".cursor/rules/ts.mdc": "---\nglobs: *.go,*.{ts,tsx}\n---\nTyped.\n",
            ".cursor/rules/manual.mdc": "---\nglobs:\nalwaysApply: false\n---\nOn request.\n",
            ".claude/rules/sql.md": '---\npaths:\n  - "**/*.sql"\n---\nSQL.\n',
            ".github/instructions/p.instructions.md": "---\napplyTo: 'api/**'\n---\nPython.\n",
            ".claude/skills/notes/SKILL.md": skill("notes", "Draft a changelog for a release tag."),
            ".claude/skills/docker/SKILL.md": skill("docker", "Use when you fix the image."),
            ".claude/skills/tag/SKILL.md": skill("tag", "Tag.", "disable-model-invocation: true\n"),
        }
    )
    (box.repo / "web app/CLAUDE.md").symlink_to("AGENTS.md")
    (box.repo / "GEMINI.md").symlink_to(box.root / "secret")
    prompt = "Fix the doc of api/main.py, and the changelogs when releasing a tag."
    args = "route", "--files", "src/new.tsx", "--prompt", prompt, "--json"
    got = box.cli(*args, cwd=box.repo / "web app").json
    assert (got["schema"], got["files"]) == (
        "agister.route/v1",
        ["web app/src/new.tsx", "api/main.py"],
    )
    assert names(got["picked"]) == [
        *("cd './web app' && pnpm test", "make test"),
        *("api/AGENTS.md", "web app/AGENTS.md", "AGENTS.md"),
        *(".cursor/rules/ts.mdc", ".github/instructions/p.instructions.md"),
        *(".claude/skills/notes/SKILL.md", "docs/more.md"),
    ]
    assert got["picked"][3]["why"] == ["applies to web app/src/new.tsx"]
    assert names(got["dropped"]) == ["GEMINI.md"]
    assert TOKEN not in got["pack"]
    assert "not for a pack" not in got["pack"]
    assert got["pack"].count("Web rules.") == 1
    assert box.cli("route", "--check", "--json").json["status"] == "skipped"


def test_a_skill_of_another_language_or_named_as_the_project_is_not_picked(box):
    files = {f"src/shop/m{number}.py": "" for number in range(12)}
    about = {"rust": "Unit tests with mocks.", "go": "Tables.", "web": "Browsers."}
    described = {f"{name}-testing": text for name, text in about.items()}
    for name, text in (described | {"shop": "Sells.", "pdf": "Forms."}).items():
        files[f".agents/skills/{name}/SKILL.md"] = skill(name, text)
    box.files(files)
    task = "--files", "src/shop/a.pdf", "--prompt", "Unit tests with mocks, in Go"
    picked = box.cli("route", *task, "--json").json["picked"]
    assert {item["name"] for item in picked} == {"go-testing", "pdf"}


def test_rules_and_profiles_pick_whole_items_within_the_budget(ruled):
    task = "route", "--files", "db", "--prompt", "Write the Release-Notes"
    got = ruled.cli(*task, "--json").json
    assert names(got["picked"]) == [
        *("make db", "make lint", "make all", "docs/basics.md", "docs/big.md", "docs/style.md"),
        ".claude/skills/migrate/SKILL.md",
    ]
    assert got["picked"][4]["why"] == ["rule docs matches 'release notes': House style"]
    assert got["matched_rules"][1]["files"] == ["db/a.sql"]
    assert "````\nBasics.\n```sh\nmake\n```\n````" in got["pack"]

    small = ruled.cli(*task, "--profile", "small", "--json").json
    assert names(small["dropped"]) == ["docs/big.md"]
    assert count_tokens(small["pack"]) == small["tokens"] <= 200
    assert "Be plain." in small["pack"]
    assert small["pack"].endswith("## Left out for size\n\n`docs/big.md`\n")
    assert ruled.cli(*task, "--profile", "small", "--pack").out == small["pack"]
    shown = ruled.cli(*task, "--profile", "one").out
    assert "docs/" not in shown
    assert "max_rules: docs" in shown


@pytest.mark.slow
def test_check_gives_the_line_and_a_fix_for_each_mistake(ruled):
    def issues(code):
        found = ruled.cli("route", "--check", "--json", code=code).json["issues"]
        assert {issue["file"] for issue in found} == {".agister/guards.yaml"}
        return {issue["rule"]: (issue["line"], issue["fix"]) for issue in found}

    assert [*issues(0)] == ["over-budget"]
    ruled.files({"docs/style.md": None, "guide/style.md": "Moved.", "docs/basics.md": b"\xff\x00x"})
    ruled.files({".agister/guards.yaml": RULES.replace("[migrate]", "[migrat]"), "db/a.sql": None})
    ruled.files({"Makefile": "lints:\n"})
    found = issues(1)
    assert found["missing-check"] == (5, "did you mean lints?")
    assert found["missing-runbook"] == (4, "did you mean guide/style.md?")
    assert found["unknown-skill"] == (5, "did you mean migrate?")
    assert (found["unreadable-context"][0], found["unmatched-path"][0]) == (2, 5)
    assert "missing-runbook" in ruled.cli("route", "--prompt", "a doc", "--pack", code=1).err
    assert "did you mean small?" in ruled.cli("route", "--profile", "smal", code=64).err
    assert "outside the repository" in ruled.cli("route", "--files", "../x", code=64).err
    assert "takes no task" in ruled.cli("route", "--check", "--prompt", "x", code=64).err

    rules = {"a": {"checks": ["verify:no"]}, "b": {"terms": ["*"], "runbooks": ["../x", "!y"]}}
    route = {"rules": rules, "profiles": {"p": {"rules": ["c"]}}}
    ruled.files({".agister/guards.yaml": {"route": route}})
    issues = ruled.cli("route", "--check", "--json", code=1).json["issues"]
    assert {(i["rule"], i["file"]) for i in issues} == {
        ("invalid-settings", ".agister/guards.yaml")
    }
    assert len(issues) == 6
    assert all(issue["line"] and issue["fix"] for issue in issues)
    told = ruled.cli("route", code=64).err
    for problem in ("never match", "no verify", "is empty", "leaves the", "with !", "no rule 'c'"):
        assert problem in told


def test_tokens_are_counted_on_the_high_side():
    for text, real in SAMPLES.items():
        assert real <= count_tokens(text) <= real * 2, text  # the range that the docs give


def test_terms_are_whole_words():
    for term, prompt in [
        *(("doc", "The DOC."), ("migrat*", "two migrations"), ("c++", "in C++20")),
        *(("pull request", "a pull\n request"), (".net", "ASP.NET"), ("数据库", "修改数据库表")),
        *(("api", "修改API接口"), ("café", "CAFE\u0301"), ("--force", "pass --force")),
    ]:
        assert has_term(folded(prompt), term), term
    for term, prompt in [("doc", "docker"), ("doc", "adoc"), ("a.c", "abc"), ("caf", "café")]:
        assert not has_term(folded(prompt), term), term


def test_any_clis_instructions_and_bare_python_tests_are_found(box):
    write(box.repo, {"QWEN.md": "Be brief.\n", "tests/test_a.py": ""})
    picked = box.cli("route", "--files", "a.py", "--json").json["picked"]
    assert [item["name"] for item in picked] == ["python3 -m pytest", "QWEN.md"]
