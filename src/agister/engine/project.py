"""Where a request was made, and so which worktree and settings it gets."""

from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError
from agister.common.files import require_directory
from agister.common.text import listing
from agister.plan.resolver import Resolver
from agister.record.request import Request
from agister.settings.catalog import Settings
from agister.settings.files import Place, Ref
from agister.settings.layers import SettingsLayer, find_layers
from agister.settings.skills.team_folders import TeamFolders
from agister.worktree.git import Repository, find_repository


class Project(NamedTuple):
    directory: Path
    repository: Repository | None
    settings: Settings

    @property
    def root(self) -> Path:
        return self.repository.root if self.repository else self.directory


def project_in(directory: Path, home: Path, settings_from: str | None = None) -> Project:
    require_directory(directory)
    directory = directory.resolve()
    repository = find_repository(directory)
    root: Place | None = repository.root if repository else None
    if settings_from is not None:
        from agister.engine.settings_from import committed_root

        root = committed_root(repository, settings_from, directory)
    inside = repository and directory.is_relative_to(repository.root)
    below = directory.relative_to(repository.root).parts if repository and inside else ()
    common = repository.common_dir if repository else None
    main = common.parent if common and common.name == ".git" else None
    team = TeamFolders(root or directory, below, main)
    settings = Settings(find_layers(home, root, below), root or directory, team)
    return Project(directory, repository, settings)


def project_for(request: Request, home: Path) -> Project:
    project = project_in(Path(request.dir or request.cwd), home, request.settings_from)
    if request.settings_dir:
        project = project._replace(settings=project_in(Path(request.settings_dir), home).settings)
    if request.frozen_settings:
        from agister.settings.frozen import frozen_settings

        folder = Path(request.frozen_settings)
        if not folder.is_dir():
            raise AgisterError(f"{folder} is gone, and it held the run's frozen settings")
        project = project._replace(settings=frozen_settings(folder, home, project.root))
    if request.documents:
        from agister.settings.request_layer import GeneratedPath

        own = SettingsLayer("request", GeneratedPath(request.documents))
        project = project._replace(settings=project.settings.under(own))
    return project


def require_document(settings: Settings, ref: Ref) -> None:
    if settings.get(ref):
        return
    if ref.kind == "workflow" and settings.get(Ref("process", ref.name)):
        if binding := Resolver(settings).workflows_binding(ref.name):
            fix = f"run a workflow that binds it: {listing(binding)}"
        elif extenders := settings.extenders(ref.name):
            fix = f"it is the base of {listing(extenders)}, so none can bind it"
        else:
            fix = f"write one with call: {{uses: process:{ref.name}, agent: <name>}}"
        raise AgisterError(f"{ref.name} is a process, and only workflows run", fix, field=ref.kind)
    raise AgisterError(
        f"there is no {ref.kind} {ref.name!r}", settings.suggest(ref), field=ref.kind
    )
