"""Repositories and settings to measure on."""

import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from bench.installing import cached
from bench.measuring import call

SMALL = 20  # lines in a file


def write(folder: Path, files: Mapping[str, object]) -> None:
    """Text is written as it is, and anything else as YAML."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))


def source_file(number: int) -> str:
    return f"package{number // 1000}/module{number // 25 % 40}/file{number}.py"


def repository(cache: Path, files: int, env: Mapping[str, str], lines: int = SMALL) -> Path:
    """One commit, packed, of 25 files to a folder."""

    def build(root: Path) -> None:
        commit(root, ((source_file(n), _source_text(n, lines)) for n in range(files)), env)

    name = f"repository-{files}" if lines == SMALL else f"repository-{files}x{lines}"
    return cached(cache / name, "25 files to a folder, packed", build)


def commit(root: Path, files: Iterable[tuple[str, str]], env: Mapping[str, str]) -> None:
    """Makes a repository of these paths and texts."""
    # Git reads again every file that is as new as the index.
    earlier = time.time() - 3600
    for path, text in files:
        write(root, {path: text})
        os.utime(root / path, (earlier, earlier))
    git = ("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com")
    git_without_loose_objects = (*git, "-c", "core.bigFileThreshold=1", "-c", "gc.auto=0")
    for command in ("init -q -b main", "add -A", "commit -qm First", "repack -adq"):
        call(*git_without_loose_objects, *command.split(), cwd=root, env=env)


def _source_text(number: int, lines: int) -> str:
    """Larger files have about 35 bytes a line, and compress to about a quarter, as code does."""
    if lines == SMALL:
        return f"value = {number}\n" * lines
    seeds = (number * 7919 + line * line * 104_729 for line in range(lines))
    return "".join(f"value_{n % 997} = compute(item_{n % 89}, {n % 9973})\n" for n in seeds)


def no_op_workflow(steps: int) -> object:
    return {"steps": [{"node": f"s{number}", "run": "true"} for number in range(steps)]}


def documents(count: int) -> dict[str, object]:
    """Groups of four: a workflow, and the process, prompt and agent that it uses."""
    made: dict[str, object] = {}
    for name in (f"job{number}" for number in range(count // 4)):
        steps = [
            {"node": "work", "uses": f"process:{name}", "agent": name},
            {"node": "test", "run": "true", "if": "steps.work.status == 'completed'"},
        ]
        made |= {
            f"prompts/{name}.md": f"Do {name}.\n",
            f"processes/{name}.yaml": {"prompt": name, "timeout": "5m"},
            f"agents/{name}.yaml": {"runtime": "command", "command": ["cat"]},
            f"workflows/{name}.yaml": {"steps": steps},
        }
    return made


def asking(agent: Mapping[str, object], at_once: int = 1) -> dict[str, object]:
    """The workflow `w`, which calls that agent."""
    asks = [{"node": f"n{number}", "ask": "Work.", "agent": "a"} for number in range(at_once)]
    steps = asks if at_once == 1 else [{"node": "all", "parallel": {"steps": asks}}]
    return {"agents/a.yaml": dict(agent), "workflows/w.yaml": {"steps": steps}}


def shell_agent(script: str) -> dict[str, object]:
    return {"runtime": "command", "command": ["sh", "-c", script]}
