"""The paths, targets and scripts that instructions name."""

import random
import string

import pytest

PROJECT = {
    ".gitignore": "/reports/\n*.env\n",
    "Makefile": """
        include mk/*.mk
        -include .env
        TOOLS := fmt vet
        NOTE = see: this
        .PHONY: phony
        test unit: $(BIN)/python
        \techo lint: here
        $(TOOLS):
        image-%:
        db\\:reset:
        """,
    "mk/docs.mk": "html:\n",
    "justfile": "set shell := ['sh']\nalias t := test\n@test flag='a:b':\n  true\n",
    "package.json": {"scripts": {"build": "", "test:unit": ""}},
    "web/package.json": {"scripts": {"dev": ""}},
    "native/Makefile": "include $(SDK)/rules.mk\n",
    "src/app/core.py": "",
    "src/app/view.ts": "",
    "docs/a guide.md": "",
    "docs/setup.md": "",
    "README.md": "Import it in `src/main.ts`.",
    "scripts/check.sh": "",
}
PATH, TARGET, SCRIPT = "missing-path", "missing-target", "missing-script"
DOUBT = "doubtful-reference"
# Each is a paragraph. The rule is that of the issue on its last line but a fence.
CASES = [
    ("Read `src/app/core.py:12`, `app/core.py`, `core.py` and `src/app/core.py::Test`.", None),
    ("Import `src/app/view.js` or `src/app/view`. See [it](docs/a%20guide.md#top).", None),
    ("See [a](https://x.test/a.md), [b](#top), [c](../../issues) and [d](/docs/setup.md).", None),
    ("Read `~/.config/a.md`, `/etc/a.conf`, `../other/a.md` and `src/**/*.py`.", None),
    ("Call `tools/list` on `docs/fix-typo` with React/Next.js, `@scope/pkg` or @someone.", None),
    ("Results are in `reports/last.json`, `src/app/prod.env` and `dist/app/main.js`.", None),
    ("One module a feature, e.g. `src/app/billing.py`.", None),
    ("Create `src/app/billing.py` first.", None),
    ("Tests of `src/app/my_module.py` or `src/<name>/a.py` or `src/app/UserName.ts`.", None),
    ("There is no `src/app/utils.py`. Never run `make publish`.", None),
    ("`src/app/utils.py` was removed.", None),
    ("In the acme/server repo, run `make deploy`.", None),
    ("Read `docs/private.md` if it exists.", None),
    ("<!-- `docs/hidden.md` -->", None),
    ("```python\nopen('docs/data.md')\nmake = 1\n```", None),
    ("```\nmake sure that it works\ndocs/layout.md\n```", None),
    ("`make test unit fmt html phony image-web db:reset -j 4 V=1` and `just t`.", None),
    (
        "`make -C native anything`, `make -f other.mk x`, `make <target>`, `cd build && make z`.",
        None,
    ),
    ("`npm run dev`, `npm run build -- -w`, `yarn test:unit`, `pnpm tsc`, `npm install`.", None),
    ("```console\n$ make test\nmake nothing\n```", None),
    ("```sh\ncat <<EOF\nmake nothing\nEOF\ncd web\nnpm run dev\n./scripts/check.sh\n```", None),
    ("```sh\ngit clone x\nmake theirs\n```", None),
    ("Run `pytest src/app/test_auth.py` and `./server`.", None),
    ("@README.md", None),
    ("Logs go to `src/logs/app.json`. Never commit `src/keys.json`.", None),
    ("Each package has a `src/index.ts`. Overrides belong in `docs/private.md`.", None),
    ("Leave `src/app/api_pb2.py`, which is built by protoc.", None),
    ("Inside the container, run `make shell`. Try `make TARGET` or `npm run env`.", None),
    ("Records are `docs/adr/0001-title.md` and `docs/v1.2.3.md`.", None),
    ("~~Run `make older`, see [a](docs/a.md)~~ <del>`src/a.py`</del> ~~src/b.py~~", None),
    ("~~`make\nolder` and\n`make oldest`~~ Run `make newer`.", TARGET),
    ("```sh\nnpx -y create-foo@latest\nnpm run start\n```", None),
    ("Run `pnpm create vite`, then `npm run start`.\n\nEdit `src/App.tsx`.", None),
    ("Run `npm init -y`, `npx tsc` and `npm run start`.", SCRIPT),
    ("Run `npm run start` before `npx create-foo`.", SCRIPT),
    ("A plan is `docs/2025-01-31-login.md`.", DOUBT),
    ("Be brief.\U000e0041\U000e0042", "hidden-text"),
    (
        "The key is ghp_"
        + "".join(random.Random(36).choices(string.ascii_letters + string.digits, k=36)),
        "secret",
    ),
    ("The `entry\npoint` is\nin `src/app/cor.py`.", PATH),
    ("Never edit src/app/schema.py by hand.", PATH),
    ("| Part | File |\n|-|-|\n| Views | `src/views/` |", PATH),
    (f"Too long for the disk: `src/{'é' * 190}.py`", PATH),
    ("Follow [the guide](manual/guide.md).", PATH),
    ("Follow [the set-up](docs/Setup.md).", PATH),
    ("@docs/style.md", PATH),
    ("Run `make lint` if you add a file.", TARGET),
    ("```sh\nmake test\nCI=1 make \\\n  html\nmake tests  # all of them\n```", TARGET),
    ("Run `just release 1.0`.", TARGET),
    ("Run `npm test`.", SCRIPT),
    ("Run `cd web && pnpm run build`.", SCRIPT),
    ("Run `yarn lint`.", SCRIPT),
    ("Run `uv run python scripts/seed.py --all`.", SCRIPT),
    ("Run `./ci/all.sh`.", SCRIPT),
    ("The client is `client/main.go`.", PATH),
    ("The client is in `client/cmd/`.", DOUBT),
    ("Crie o arquivo em `src/app/pagamento.py`.", DOUBT),
    ("Run `make -C docs latex`.", DOUBT),
]


def found(box, *flags, code=None):
    report = box.cli("guard", "instructions", "--json", *flags, code=code).json
    return [(issue["file"], issue["line"], issue["rule"]) for issue in report["issues"]]


def test_only_what_is_surely_missing_is_an_error(box):
    text, expected = "", []
    for paragraph, rule in CASES:
        text += f"## Part\n\n{paragraph}\n\n"
        if rule:
            expected.append(("AGENTS.md", text.count("\n") - 1 - paragraph.endswith("```"), rule))
    box.files({**PROJECT, "AGENTS.md": ("\ufeff" + text).replace("\n", "\r\n").encode()})
    box.files({".agister/guards.yaml": "instructions: {max_lines: 999}"})
    assert found(box, code=1) == expected


def test_a_rename_is_found_with_its_new_name_and_the_fixes_work(box):
    text = "Add each to `lib/table.py`.\n\nRead `NOTES.txt`.\n\nRun `make check`.\n"
    box.commit({"CLAUDE.md": text, "lib/table.py": "", "NOTES.txt": "", "Makefile": "check:\n"})
    box.git("mv", "lib", "core")
    box.files({"NOTES.txt": None, "Makefile": "checks:\n"})
    assert found(box, "--staged") == [("CLAUDE.md", 1, PATH)]
    box.commit()
    issues = box.cli("guard", "instructions", "--json", code=1).json["issues"]
    assert [issue["fix"].partition("?")[0] for issue in issues] == [
        "did you mean core/table.py",
        "correct or remove the name, or create the file",
        "did you mean checks",
    ]
    text = text.replace("lib/", "core/").replace("check", "checks")
    box.files({"CLAUDE.md": text, "NOTES.txt": ""})
    assert found(box, code=0) == []


@pytest.mark.slow
def test_nested_files_submodules_links_and_a_sparse_clone(box, tmp_path):
    box.commit(
        {
            "AGENTS.md": "See `engine/src/main.c`, `shared/lib/a.py` and `api/src/app.py`.\n",
            ".claude/CLAUDE.md": "@AGENTS.md\n",
            "api/AGENTS.md": "See `src/app.py`, `../AGENTS.md` and `src/gone.py`. `make serve`\n",
            "api/src/app.py": "",
            "api/Makefile": "$(shell touch ran)\nserve:\n",
            "api/.cursor/rules/db.mdc": "---\nglobs: src/none.py\n---\nSee `src/db.py`.\n",
            "tests/fixtures/bad/AGENTS.md": "@none.md\n",
            "skills/one/SKILL.md": "",
            "skills/one/AGENTS.md": "@none.md\n",
        }
    )
    (box.repo / "shared").symlink_to(tmp_path)
    box.git("add", "shared")
    box.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},engine")
    (box.repo / "engine").mkdir()
    box.git("commit", "-qm", "Add a submodule")
    expected = [
        (".claude/CLAUDE.md", 1, PATH),
        ("api/.cursor/rules/db.mdc", 4, PATH),
        ("api/AGENTS.md", 1, PATH),
    ]
    assert found(box) == expected
    assert "did you mean ../AGENTS.md?" in box.cli("guard", "instructions", code=1).out
    assert not list(box.repo.rglob("ran"))
    box.git("sparse-checkout", "set", ".claude")
    assert not (box.repo / "api").exists()
    assert found(box) == expected


@pytest.mark.slow
def test_doubt_in_a_published_package_and_the_settings_for_it(box):
    box.files({"AGENTS.md": "See `src/a.py`.\n\nSee `src/b.py`.\n", "src/c.py": "", "PKG-INFO": ""})
    assert found(box, code=0) == [("AGENTS.md", 1, DOUBT)]
    box.files({".agister/guards.yaml": "instructions: {strict: true, absent: [src/a.py]}"})
    assert found(box, code=1) == [("AGENTS.md", 3, DOUBT)]
    box.files({".agister/guards.yaml": "instructions: {exclude: [AGENTS.md]}"})
    assert box.cli("guard", "instructions", "--json").json["status"] == "skipped"


def test_a_command_with_no_file_to_define_it_is_an_error_unless_one_is_generated(box):
    box.files({"AGENTS.md": "Run `make test`.\n\nRun `npm run build`.\n"})
    assert found(box, code=1) == [("AGENTS.md", 1, TARGET), ("AGENTS.md", 3, SCRIPT)]
    box.files({"AGENTS.md": "Run `make test`.\n", "CMakeLists.txt": ""})
    assert found(box, code=0) == [("AGENTS.md", 1, DOUBT)]


def test_files_of_dependencies_and_templates_are_not_taken_for_the_projects_own(box):
    cases = {
        "See `web_kit/core/app.py`.": DOUBT,
        "See `plots/axes.py`.": DOUBT,
        "See `bundler/lib/index.js`.": DOUBT,
        "See `reader/backend/images.py`.": DOUBT,
        "See [it](reader/guide.md).": PATH,
        "See `own/gone.py`.": PATH,
        "See `tests/conftest.py`.": PATH,
        "See `design/README.md`.": PATH,
        "See [them](examples/).": PATH,
    }
    locked = '[[package]]\nname = "own"\n[[package]]\nname = "reader"\n'
    box.files(
        {
            "AGENTS.md": "\n\n".join(cases),
            "README.md": "",
            ".env.example": "",
            ".gitignore": "",
            "pyproject.toml": """
                [project]
                dependencies = ["Web-Kit[all]>=1"]
                optional-dependencies.draw = ["plots"]
                [tool.pytest]
                testpaths = ["tests"]
                """,
            "package.json": {"devDependencies": {"bundler": "1"}},
            "uv.lock": "#\n" * 600_000 + locked,
            "src/own/agent_templates/AGENTS.md": "Read `src/bot.py`.",
            "app-template/CLAUDE.md": "Read `src/bot.py`.",
        }
    )
    issues = box.cli("guard", "instructions", "--json", code=1).json["issues"]
    assert [issue["rule"] for issue in issues] == list(cases.values())
    assert not [issue for issue in issues if "did you mean" in issue["fix"]]
    box.files({"pyproject.toml": "[project", "package.json": "[]", "uv.lock": b"\xff\0"})
    assert [rule for _, _, rule in found(box, code=1)] == [PATH] * len(cases)
