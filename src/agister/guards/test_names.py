"""The usual names of tests and of their configuration, as patterns that read as in .gitignore."""

from agister.common.path_patterns import matches

TEST_PATTERNS = (
    *("test/", "tests/", "Tests/", "__tests__/", "__mocks__/", "__snapshots__/", "testdata/"),
    *("/spec/", "/t/", "/e2e/", "*.Tests/", "androidTest/", "testFixtures/"),
    *("test_*.py", "*_test.py", "tests.py", "conftest.py"),
    # Deeper down, such a file is as often the code of a command named `test`.
    *("/test.py", "/test.[jt]s", "/test.[cm][jt]s", "/packages/*/test.[jt]s", "*.test-d.ts"),
    *(f"*.{kind}.{end}" for kind in ("test", "spec") for end in ("[jt]s", "[jt]sx", "[cm][jt]s")),
    *("*_test.go", "*_test.rb", "*_spec.rb", "*_test.exs", "*_test.dart", "*_test.[jt]s"),
    *("*_test.c", "*_test.cc", "*_test.cpp", "*_unittest.cc", "tests.rs", "*.bats"),
    *("test_*.sh", "*_test.sh", "*Test.php", "*Tests.cs", "*Tests.swift"),
    *("*.snap", "*.golden", "*.expected", "*.approved.*"),
)
CONFIGURATION_PATTERNS = (
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml"),
    *("setup.cfg", "/setup.py", "pyproject.toml", "noxfile.py", ".coveragerc", "uv.toml"),
    *("sitecustomize.py", "usercustomize.py", "sitecustomize/", "usercustomize/"),
    *("package.json", ".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs", "bunfig.toml"),
    *("jest.config.*", "jest.setup.*", "setupTests.*", "vitest.*", "vite.config.*", ".mocharc*"),
    *("babel.config.*", ".babelrc*", "karma.conf.*", "ava.config.*", ".taprc", "deno.json*"),
    *("playwright.config.*", "cypress.config.*", "tsconfig*.json"),
    *("Makefile", "makefile", "GNUmakefile", "*.mk", "[jJ]ustfile", "Taskfile.y*ml"),
    *("go.mod", "go.work", "Cargo.toml", ".cargo/", "nextest.toml", "rust-toolchain*"),
    *("pom.xml", ".mvn/", "mvnw", "*.gradle", "*.gradle.kts", "gradle.properties", "gradlew"),
    *("Rakefile", ".rspec", "phpunit.xml*", "composer.json", "mix.exs", "*.runsettings"),
    "CMakeLists.txt",
    *("ruff.toml", ".ruff.toml", ".flake8", "pylintrc", ".pylintrc", "mypy.ini", ".mypy.ini"),
    *("pyrightconfig.json", ".eslintrc*", ".eslintignore", "eslint.config.*", "biome.json*"),
    *(".golangci.*", "clippy.toml", ".clippy.toml", ".rubocop*.yml", ".shellcheckrc"),
    *(".pre-commit-config.yaml", ".prettierignore", "phpstan*.neon*"),
)
# No plan holds these, or a release that adds one would make every stored attempt anew.
USUAL_PATTERNS = (*TEST_PATTERNS, *CONFIGURATION_PATTERNS)


def is_test_path(path: str) -> bool:
    """Whether a path from the repository's root is that of a test, or of a test's data."""
    return matches(TEST_PATTERNS, path)
