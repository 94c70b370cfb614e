"""Where `gh` and `glab` find their logins, so that these can be kept from agents."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

TOKEN_VARIABLES = (
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    *("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GLAB_TOKEN", "OAUTH_TOKEN", "JOB_TOKEN"),
    # In GitLab's CI, each of these holds the job's token.
    *("CI_JOB_TOKEN", "CI_REPOSITORY_URL", "CI_REGISTRY_PASSWORD", "CI_DEPENDENCY_PROXY_PASSWORD"),
)
_GITHUB_MODELS = ("github/", "github-models/")
_COPILOT_MODELS = ("github-copilot/", "github_copilot/")


def without_forge_tokens(env: Mapping[str, str], wanted: Iterable[str]) -> dict[str, str]:
    """Leave out each token, unless it matches a pattern in `wanted`."""
    wanted = list(wanted)
    withheld = [name for name in TOKEN_VARIABLES if not any(fnmatchcase(name, p) for p in wanted)]
    return {name: value for name, value in env.items() if name not in withheld}


def tokens_for_model(program: str, model: str | None, env: Mapping[str, str]) -> tuple[str, ...]:
    """Name the tokens that an agent needs because the forge itself serves its model."""
    model = model or ""
    if Path(program).name == "copilot" or model.startswith(_COPILOT_MODELS):
        has_other_login = env.get("COPILOT_GITHUB_TOKEN") or env.get("COPILOT_PROVIDER_BASE_URL")
        return () if has_other_login else ("GH_TOKEN", "GITHUB_TOKEN")
    if model.startswith(_GITHUB_MODELS):
        return ("GITHUB_TOKEN",)
    return ("GITLAB_TOKEN",) if model.startswith("gitlab/") else ()


def login_folders(
    env: Mapping[str, str], home: Path, git_folders: Iterable[Path]
) -> Iterator[Path]:
    """Yield each folder that may hold a stored login, whether or not it exists."""
    settings = [home / ".config", *_named(env, "XDG_CONFIG_HOME")]
    yield from (folder / "gh" for folder in settings)
    yield from (folder / "glab-cli" for folder in (*settings, *git_folders))
    yield from _named(env, "GH_CONFIG_DIR", "GLAB_CONFIG_DIR")


def _named(env: Mapping[str, str], *names: str) -> list[Path]:
    return [path for name in names if (path := Path(env.get(name, ""))).is_absolute()]
