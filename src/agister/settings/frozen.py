"""Settings that an experiment froze: a folder with one inside it for each layer."""

from pathlib import Path

from agister.settings.catalog import Settings
from agister.settings.files import Ref, scan
from agister.settings.layers import BUILT_IN, SettingsLayer
from agister.settings.shipped import SHIPPED
from agister.settings.skills.team_folders import TeamFolders

LAYERS = ("home", "repository", "project", "variant")  # farthest first
WORKTREE = "worktree"  # what was frozen by its path from the worktree's root
SERVERS = ".mcp.json"


def frozen_settings(folder: Path, home: Path, root: Path) -> Settings:
    """Read only `folder`, the built-in layer and the service of `home`, for a run in `root`."""
    live = SettingsLayer("home", home)
    live.files = {ref: files for ref, files in live.files.items() if ref.kind == "service"}
    layers = [SettingsLayer("built-in", BUILT_IN), live]
    for name in LAYERS:
        if (folder / name).is_dir():
            layers.append(SettingsLayer(f"frozen {name}", folder / name))
            layers[-1].prompt_folders = [folder / name / "prompts"]  # a name may have folders
    shipped: dict[Ref, Path] = {r: Path(str(place)) for r, place in scan(folder / SHIPPED) if r}
    workplace = folder if (folder / SERVERS).is_file() else root
    return Settings(layers, workplace, TeamFolders(root), shipped)
