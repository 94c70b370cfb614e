"""Find the changes that can act on a reviewer's machine, in CI or on later agents."""

import os
from fnmatch import fnmatchcase
from pathlib import Path

from agister.delivery.git import git_path
from agister.delivery.goals.git import branch
from agister.delivery.goals.model import Goal
from agister.worktree.git import line

# In lower case. A name counts in any folder, and a folder's name for all that is in it.
_KINDS = {
    "CI files": (
        ".github/workflows .github/actions action.yml action.yaml .github/dependabot.y*ml"
        " *.gitlab-ci.y*ml .gitlab-ci .gitlab/ci .ci .circleci .buildkite .travis.yml .drone.yml"
        " .woodpecker* .forgejo/workflows .gitea/workflows .cirrus.yml *appveyor.yml"
        " jenkinsfile* azure-pipelines* bitbucket-pipelines.yml cloudbuild.y*ml codeowners"
    ),
    "hooks": (
        ".husky .huskyrc* .githooks .git-hooks .pre-commit-config.y*ml .pre-commit-hooks.yaml"
        " lefthook*.*ml .lefthook* .overcommit.yml .lintstagedrc* lint-staged.config.*"
    ),
    "agent instructions": (
        "agents.md agents.override.md claude.md claude.local.md gemini.md skill.md .agister"
        " .claude .codex .gemini .agents .opencode .pi .vibe .cursor .cursorrules .windsurf*"
        " .clinerules .aider* .mcp.json .vscode/mcp.json opencode.json opencode.jsonc"
        " .github/copilot-instructions.md .github/instructions .github/prompts .github/agents"
        " .github/skills .github/hooks"
    ),
}


def changes_to_call_out(goal: Goal, base: str, commit: str) -> dict[str, list[str]]:
    """List by kind those files of the pull request's diff, with the deleted and renamed ones."""
    start = line(branch.shared_git(goal, "merge-base", base, commit))
    changed = branch.changed_between(goal, start, commit)
    patterns = {kind: names.split() for kind, names in _KINDS.items()}
    patterns["hooks"] += _configured_hooks(goal)
    found = {
        kind: [name for name in changed if any(_matches(name, each) for each in wanted)]
        for kind, wanted in patterns.items()
    }
    return {kind: names for kind, names in found.items() if names}


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(f"/{name.lower()}/", f"*/{pattern}/*")


def _configured_hooks(goal: Goal) -> list[str]:
    """Name the folder of `core.hooksPath`, and the files that hooks are links to."""
    if (checkout := branch.users_checkout(goal)) is None:
        return []
    folder = git_path(checkout.root, "hooks")
    paths = (Path(os.path.realpath(path)) for path in (folder, *folder.glob("*")))
    inside = (path for path in paths if checkout.root in path.parents)
    return [path.relative_to(checkout.root).as_posix().lower() for path in inside]
