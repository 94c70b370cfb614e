"""Patterns, the scripts that a command runs, and the names of tests."""

from agister.common.path_patterns import exactly, matches
from agister.experiments.grading.commands import deciding_script, runs_pytest
from agister.experiments.grading.junit import not_passed
from agister.guards.test_names import USUAL_PATTERNS, is_test_path


def test_patterns_match_what_git_ignores_by_them(box):
    patterns = ["a", "a/", "/a", "a/b", "*.c", "a/*.c", "**/b", "a/**", "a/**/x.c", "?.c"]
    patterns += ["[ab].c", "[!a].c", "/*.c", "b/**/"]
    paths = ["a/b/x.c", "b/a", "x.c", "a.c", "a/x.c", "b/a/b", "ab/c"]
    for pattern in patterns:
        box.files({".gitignore": f"{pattern}\nalways\n"})
        ignored = box.git("check-ignore", "always", *paths).split()[1:]
        assert [path for path in paths if matches([pattern], path)] == ignored, pattern
    assert matches(["x", "./"], "a/b")
    assert not matches([], "a")
    assert matches([exactly("app/[id]/*.js")], "app/[id]/*.js")
    assert not matches([exactly("app/[id].js")], "app/i.js")


def test_tests_and_their_configuration_are_told_from_code():
    tests = "tests/data.json a/test_b.py conftest.py x_test.go a/b.spec.tsx src/test/java/A.java"
    configuration = "pyproject.toml web/package.json vitest.config.mts Makefile a/sitecustomize.py"
    code = "src/contest.py latest/a.go docs/spec/a.md src/testing.ts src/a/setup.py bin/test"
    assert all(map(is_test_path, tests.split()))
    assert all(matches(USUAL_PATTERNS, p) and not is_test_path(p) for p in configuration.split())
    assert not any(matches(USUAL_PATTERNS, path) for path in code.split())


def test_the_script_that_decides_a_command():
    for command, script in {
        "sh -e ./a.sh x": "a.sh",
        "cd web && CI=1 timeout 60 node t.js": "web/t.js",
        "make build; uv run python tools/t.py > log": "tools/t.py",
        "./t": "t",
        "python3 app.py | diff - expected": None,
        'test "$(./app)" = 3': None,
        "python3 -m pytest a.py": None,
        "uv run pytest src/a.py": None,
        "bash -ec 'a.sh'": None,
        "/bin/false": None,
    }.items():
        assert deciding_script(command) == script, command
    assert all(map(runs_pytest, ["A=1 .venv/bin/python -m pytest", "cd a && uv run pytest -q"]))
    assert not any(map(runs_pytest, ["# pytest", "pip install pytest", "if x; then\n  pytest\nfi"]))


def test_a_test_may_be_named_by_its_pytest_id():
    results = {"tests.a.B::c[x::y/z.py]": "passed", "one::d": "passed", "two::d": "skipped"}
    wanted = ["tests/a.py::B::c[x::y/z.py]", "one::d", "d", "e"]
    assert not_passed(wanted, results) == {"d": "skipped", "e": "missing"}
