"""A grader runs the commit's own tests where the check's runner can be told them."""

from agister.engine.narrowing.checks import spelt_out
from agister.experiments.mining.grader_command import narrowed
from support.box import write

PYTEST = '--maxfail=0 --continue-on-collection-errors --junitxml="$AGISTER_JUNIT"'
CHANGED = [
    *("tests/unit/test_a b.py", "tests/e2e/test_c.py", "tests/conftest.py", "tests/data.json"),
    *("web/src/a.test.ts", "pkg/a/a_test.go", "pkg/a/b_test.go", "tests/api.rs"),
]
IN_TREE = {"./.", "./tests", "./tests/unit", "./src", "./pytest.ini", "web/src"}
BOTH = "'tests/unit/test_a b.py' tests/e2e/test_c.py"
NARROWED = {
    "pytest": f"pytest {PYTEST} {BOTH}",
    'A="$B c" uv run --frozen pytest -c pytest.ini --cov src tests/ -q': (
        f'A="$B c" uv run --frozen pytest -c pytest.ini --cov src -q {PYTEST} {BOTH}'
    ),
    "make gen && .venv/bin/python -m pytest tests/unit && mypy": (
        f"make gen && .venv/bin/python -m pytest {PYTEST} 'tests/unit/test_a b.py'"
    ),
    "python3 -m unittest discover -v": f"python3 -m unittest -v {BOTH}",
    "pytest src && cd web && npx jest src": "cd web && npx jest --runTestsByPath src/a.test.ts",
    "go test -race ./...": "go test -race ./pkg/a",
    "cargo test -- --nocapture": "cargo test --test api -- --nocapture",
}
WHOLE = (
    *("make test", "sh check.sh", "pytest src", "pytest | tee log", "pytest || true"),
    *("docker run app pytest", "pip install pytest", "python3 -m unittest discover -s tests"),
    "pytest tests --save-to src",
)


def test_a_known_runner_gets_the_changed_tests_and_any_other_check_runs_whole():
    for check, command in (NARROWED | {check: check for check in WHOLE}).items():
        found = narrowed(check, CHANGED, IN_TREE.__contains__)
        assert (found.text, bool(found.lenient)) == (command, "AGISTER_JUNIT" in command)


def test_a_plain_recipe_or_package_script_is_read_for_its_runner(tmp_path):
    makefile = (
        "PY = python3\ntest:\n\t@$(PY) -m pytest -q\nfull: build\n\tpytest\nlint:\n\truff .\n"
    )
    scripts = {"pretest": "tsc", "test": "vitest run"}
    write(tmp_path, {"Makefile": makefile.encode(), "package.json": {"scripts": scripts}})
    assert spelt_out("make test", tmp_path) == "python3 -m pytest -q"
    assert spelt_out("npm test", tmp_path).endswith('.bin:$PATH" && tsc && vitest run')
    for check in ("make full", "make lint", "npm run other"):
        assert spelt_out(check, tmp_path) == check
