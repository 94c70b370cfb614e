"""A check is narrowed to those of the picked tests that it would run itself."""

from agister.engine.narrowing.quick import narrow
from support.box import write

TESTS = ["tests/test_a b.py", "tests/slow/test_c.py", "examples/test_d.py", "web/src/e.test.ts"]
A, C = "'tests/test_a b.py'", "tests/slow/test_c.py"
JEST = (
    'export PATH="$PWD/node_modules/.bin:$PATH" && jest --ci --runTestsByPath'
    " --passWithNoTests --coverage=false src/e.test.ts"
)


def pytest_with(words):
    return f"{{ pytest {words} || test $? = 5; }}"


NARROWED = {
    "pytest -q": pytest_with(f"-q {A} {C}"),
    "pytest examples": pytest_with("examples/test_d.py"),
    "make test": pytest_with(f"--ignore tests/slow --cov=src --no-cov {A}"),
    "cd web && npm test": f"cd web && {JEST}",
    "./gen && pytest tests/slow && cd web && npm test": (
        f"./gen && {pytest_with(C)} && cd web && {JEST}"
    ),
    'tox -- "$@"': f'set -- {A} {C} examples/test_d.py web/src/e.test.ts; tox -- "$@"',
    **dict.fromkeys(
        ("tox", "pytest || true", "pytest; echo", "pytest | tee log", "python -m unittest -k a")
    ),
    "pytest && ./test-web": None,
    'cd "$APP" && pytest': None,
}


def test_each_runner_gets_its_own_tests_and_any_other_check_gives_no_command(tmp_path):
    files = {
        "setup.cfg": "[tool:pytest]\ntestpaths = tests\n",
        "Makefile": b"test:\n\tpytest --ignore tests/slow --cov=src\n",
        "web/package.json": {"scripts": {"test": "jest --ci"}},
    }
    write(tmp_path, dict.fromkeys(TESTS, "") | files)
    for check, command in NARROWED.items():
        found = narrow(check, tmp_path, TESTS)
        assert (found and found.command) == command, check
    assert narrow("make test", tmp_path, TESTS).tests == ["tests/test_a b.py"]
    assert narrow("pytest web", tmp_path, TESTS).tests == []
