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
    "pytest examples": pytest_with("-- examples/test_d.py"),
    "make test": pytest_with(f"--ignore tests/slow --cov=src --no-cov {A}"),
    "cd web && npm test": f"cd web && {JEST}",
    "./gen && pytest tests/slow && cd web && npm test": (
        f"./gen && {pytest_with('-- ' + C)} && cd web && {JEST}"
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


def test_no_option_takes_a_test_as_its_value_and_no_test_outside_the_check_is_given(tmp_path):
    python = ["tests/test_a.py", "tests/test_b.py", "tests/tests.py", "tests/build/test_c.py"]
    scripts = ["test/a.js", "test/b.js", "test/e2e/c.js"]
    others = ["out.log", "shop/a.py", "test/_env.js", "api/tests.py", "coverage/index.html"]
    write(tmp_path, dict.fromkeys(python + scripts, "it('is')") | dict.fromkeys(others, ""))
    write(tmp_path, {"api/pytest.ini": "[pytest]\npython_files = tests.py\n"})
    search = "-o 'python_files='\"'\"'*/tests/test_a.py'\"'\"''"
    searched = (
        *("tests --log-file out.log", "tests --debug", "--doctest-modules shop tests"),
        *("tests/test_b.py::test_it", '"$SUITE"', f"{tmp_path}/tests"),
    )
    jest = "--runTestsByPath --passWithNoTests --coverage=false test/a.js test/e2e/c.js"
    cases = {f"pytest {words}": pytest_with(f"{words} {search}") for words in searched} | {
        "pytest tests": pytest_with("-- tests/test_a.py"),
        "pytest tests/test_*.py": pytest_with("-- tests/test_a.py"),
        "pytest tests --save a": pytest_with("--save a -- tests/test_a.py"),
        "pytest tests/*_b.py": "",
        "pytest api": pytest_with("-- api/tests.py"),
        "c8 mocha": "c8 --check-coverage=false mocha test/_env.js test/a.js",
        "mocha --recursive": "mocha test/_env.js test/a.js test/e2e/c.js --recursive",
        "mocha test --save": "mocha test/_env.js test/a.js --save",
        "mocha --fail-zero": "mocha test/_env.js test/a.js --fail-zero --no-fail-zero",
        "node --test -- test/*.js": "node --test test/a.js",
        **dict.fromkeys(
            ("mocha test --save out.log", "node --test --redirect-warnings out.log test")
        ),
        **dict.fromkeys(("jest --roots shop test", "vitest run --coverage.include 'shop/**'")),
        "go test -coverprofile out.log ./...": None,
        "node --test test/*.js": "node --test test/a.js",
        "jest --coverageDirectory coverage": f"jest --coverageDirectory coverage {jest}",
        **dict.fromkeys(("jest unit", "vitest run unit", "mocha --spec test/b.js")),
    }
    picked = [path for path in python + scripts if "b." not in path]
    for check, command in cases.items():
        found = narrow(check, tmp_path, ["api/tests.py", *picked])
        assert (found and found.command) == command, check
    assert narrow("mocha", tmp_path, ["test/_env.js"]).command.endswith("test/a.js test/b.js")
    assert narrow("pytest api && ./test-rest", tmp_path, ["tests/test_a.py"]) is None
    counted = narrow("jest", tmp_path, ["test/a.js"], reports=True).command
    assert '--json --outputFile="$AGISTER_JUNIT".0 test/a.js' in counted
