"""The steps that install a Node, Rust or Go project's dependencies."""

from pathlib import Path

from agister.engine.check_start.node import MANAGERS, read_package
from agister.engine.project_setup.project import ProjectFolder
from agister.runtimes.coerce import as_str

_NODE_LOCKS = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
LOCKS = (
    *(name for names in _NODE_LOCKS.values() for name in names),
    *("uv.lock", "poetry.lock", "requirements.txt", "Cargo.lock", "go.sum"),
)
_WITHOUT_A_LOCK = {
    "npm": "npm install --no-package-lock",
    "pnpm": "pnpm install --no-lockfile",
    "yarn": "yarn install --no-lockfile",
}


def node_manager(folder: Path) -> str:
    """Name the package manager that package.json asks for, or else the one whose lock is there."""
    if (named := _declared_manager(folder).partition("@")[0]) in MANAGERS:
        return named
    locked = (tool for tool, names in _NODE_LOCKS.items() if (folder / names[0]).exists())
    return next(locked, "npm")


def node_steps(project: ProjectFolder) -> list[str]:
    manager = node_manager(project.path(""))
    is_locked = project.has(*_NODE_LOCKS[manager])
    package = read_package(project.path("package.json")) or {}
    needs = ("dependencies", "devDependencies", "workspaces")
    if not is_locked and not (project.has("package.json") and any(map(package.get, needs))):
        return []
    if manager == "yarn" and _is_modern_yarn(project):
        return ["yarn install --immutable" if is_locked else "yarn install --no-immutable"]
    if not is_locked:
        return [_WITHOUT_A_LOCK[manager]]
    return ["npm ci" if manager == "npm" else f"{manager} install --frozen-lockfile"]


def _declared_manager(folder: Path) -> str:
    return as_str((read_package(folder / "package.json") or {}).get("packageManager"))


def _is_modern_yarn(project: ProjectFolder) -> bool:
    if (declared := _declared_manager(project.path(""))).startswith("yarn@"):
        return not declared.startswith("yarn@1.")
    if not project.has("yarn.lock"):
        return project.has(".yarnrc.yml")
    with project.path("yarn.lock").open("rb") as lock:
        return b"__metadata:" in lock.read(1024) or project.has(".yarnrc.yml")


def cargo_steps(project: ProjectFolder) -> list[str]:
    """Without a lock there is nothing to hold the build to, and cargo fetches as it builds."""
    return ["cargo fetch --locked"] if project.has("Cargo.lock") else []


def go_steps(project: ProjectFolder) -> list[str]:
    is_vendored = project.has("vendor/modules.txt")
    return ["go mod download"] if project.has("go.mod", "go.sum") and not is_vendored else []
