"""What a file's name says about the tests that depend on it. Patterns read as in .gitignore."""

import re

from agister.common.path_patterns import matches

DEPENDENCIES = (
    *("*.lock", "*.lockb", "*.lockfile", "package-lock.json", "npm-shrinkwrap.json", "go.sum"),
    *("pnpm-lock.yaml", "pnpm-workspace.yaml", "packages.lock.json", "Package.resolved"),
    *("pylock*.toml", "conda-lock.yml", "environment.y*ml", "*requirements*.txt", "Pipfile"),
    *("*requirements*.in", "constraints*.txt", "**/requirements/*.txt", "**/requirements/*.in"),
    *("pyproject.toml", "/setup.py", "setup.cfg", "package.json", "go.mod", "go.work", "Gemfile"),
    *("Cargo.toml", "pom.xml", "*.gradle", "*.gradle.kts", "composer.json", "mix.exs", "*.csproj"),
    *(".python-version", ".nvmrc", ".node-version", ".tool-versions", ".gitmodules"),
)
# What a runner loads for its tests, though none of them imports it.
TEST_SETUP = (
    *("conftest.py", "spec_helper.rb", "rails_helper.rb", "test_helper.*", "__mocks__/"),
    *("jest.*.[jt]s", "jest.*.[cm][jt]s", "setup[tT]ests.*", "test-setup.*", "global[sS]etup.*"),
    *("jsconfig.json", ".env", ".env.test*", ".gitattributes"),
)
LINTER_SETTINGS = (
    *("ruff.toml", ".ruff.toml", ".flake8", "pylintrc", ".pylintrc", "mypy.ini", ".mypy.ini"),
    *("pyrightconfig.json", ".eslintrc*", ".eslintignore", "eslint.config.*", "biome.json*"),
    *(".golangci.*", "clippy.toml", ".clippy.toml", ".rubocop*.yml", ".shellcheckrc"),
    *(".prettierignore", ".prettierrc*", "phpstan*.neon*", ".editorconfig", ".markdownlint*"),
    ".pre-commit-config.yaml",
)
CI = (
    *("/.github/workflows/", "/.github/actions/", "/.gitlab-ci.yml", "/.circleci/", "/.ci/"),
    *("/.buildkite/", "/.travis.yml", "/azure-pipelines.yml", "Jenkinsfile", "CODEOWNERS"),
)
INSTRUCTIONS = (
    *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".cursorrules", "/.cursor/rules/"),
    "/.github/copilot-instructions.md",
)
SKILLS = ("/.*/skills/",)
DOCUMENTS = (
    *("/doc/", "/docs/", "/*.md", "/*.rst", "/*.adoc", "README", "README.*", "CHANGELOG*"),
    *("CHANGES*", "LICEN[CS]E*", "COPYING*", "NOTICE*", "AUTHORS*", "/changelog.d/"),
    *("/.changeset/", "/mkdocs.yml", "/.readthedocs.y*ml", "/llms.txt", "/CITATION.cff"),
)
_TOOLING = (
    *("/.github/", "/.agister/", "/.claude/", "/.codex/", "/.agents/", "/.gemini/", "/.cursor/"),
    *("/.vscode/", "/.idea/", "/.devcontainer/", "/.husky/", ".gitignore", "/.mailmap"),
    *("/agister-capabilities*.json", "/.pre-commit-hooks.yaml", "/.git-blame-ignore-revs"),
)
# No test is thought to depend on these, unless it names or imports them.
UNTESTED = (*DOCUMENTS, *CI, *INSTRUCTIONS, *SKILLS, *LINTER_SETTINGS, *_TOOLING)
# Tools leave these behind, and not every repository ignores them.
LEFTOVERS = ("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".DS_Store", ".coverage")

_OTHER_CODE = re.compile(
    r"\.(?:go|rs|rb|java|kt|scala|cs|swift|php|exs?|dart|c|cc|cpp|h|hpp|sh|bats|lua|pl|pm)\Z"
)


def is_other_code(path: str) -> bool:
    """Whether it is code whose imports are not followed."""
    return bool(_OTHER_CODE.search(path))


def is_leftover(path: str) -> bool:
    return matches(LEFTOVERS, path)
