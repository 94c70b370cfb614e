"""`impact` and `route` in a large repository of Python and TypeScript."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from bench import fixtures
from bench.installing import cached
from bench.lab import Lab
from bench.measuring import Usage, once
from bench.report import Row, Target

_MODULES = 10  # in a part, each with a test, in each language
_PART = 4 * _MODULES


def impact(lab: Lab) -> Iterator[Row]:
    files, root = lab.sizes.files[0], _repository(lab)
    last = files // _PART - 1
    # Each change, with how many tests it must pick.
    changes = {
        "a module that one test reaches": ([f"src/shop/part{last}/m{_MODULES - 1}.py"], 1),
        "modules that every test reaches": (["src/shop/core.py", "web/src/core.ts"], files // 2),
    }
    for words, (paths, expected) in changes.items():
        used, first = _after_edits(lab, root, paths, expected)
        note = f"with no cache: {first.cpu:.1f} s of CPU"
        yield _row(f"`impact` at {files:,} files: {words}", used, note)


def route(lab: Lab) -> Iterator[Row]:
    def worked(out: str) -> bool:
        picked = {item["name"] for item in json.loads(out)["picked"]}
        return picked >= {"AGENTS.md", "src/shop/part0/AGENTS.md", "topic3"}

    task = ("--files", "src/shop/part0/m0.py", "--prompt", "Use topic3 to mend the totals")
    program = lab.user().agister("route", "--json", *task, worked=worked)
    used = lab.compare({"route": replace(program, cwd=_repository(lab))}, 7)["route"]
    yield _row(f"`route` at {lab.sizes.files[0]:,} files", used)


def _row(title: str, used: Usage, note: str = "") -> Row:
    return Row(title, {"Agister": used}, [Target("CPU seconds", used.cpu, "under", 1)], note)


def _after_edits(lab: Lab, root: Path, paths: list[str], expected: int) -> tuple[Usage, Usage]:
    """Measures runs that each follow a new edit, as in a repair, and the first with no cache."""
    originals = {path: (root / path).read_text() for path in paths}

    def edit() -> None:
        fixtures.write(root, {path: (root / path).read_text() + "\n" for path in paths})

    def worked(out: str) -> bool:
        edit()
        answer = json.loads(out)
        return (answer["files"], len(answer["tests"]), answer["all"]) == (paths, expected, False)

    program = replace(lab.user().agister("impact", "--json", worked=worked), cwd=root)
    try:
        edit()
        first = once(program).usage
        return lab.compare({"impact": program}, 7)["impact"], first
    finally:
        fixtures.write(root, originals)


def _repository(lab: Lab) -> Path:
    files = lab.sizes.files[0]

    def build(root: Path) -> None:
        fixtures.commit(root, _files(files // _PART), lab.user().env)

    return cached(lab.cache / f"imports-{files}", Path(__file__).read_text(), build)


def _files(parts: int) -> Iterator[tuple[str, str]]:
    """Each module imports the core and up to 8 earlier modules, and has 20 strings of its own."""
    yield "pyproject.toml", '[project]\nname = "shop"\n'
    yield "web/package.json", '{"name": "web"}'
    yield "web/tsconfig.json", '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}'
    yield "AGENTS.md", "Keep each part to itself.\n" * 80
    for path in ("src/shop/__init__.py", "src/shop/core.py", "web/src/core.ts"):
        yield path, ""
    for number in range(40):
        about = f"---\nname: topic{number}\ndescription: How to handle subject{number}.\n---\n"
        yield f".claude/skills/topic{number}/SKILL.md", about + "Take one step.\n" * 100
    random = Random(1)
    for number in range(parts * _MODULES):
        part, name = f"part{number // _MODULES}", f"m{number % _MODULES}"
        if name == "m0":
            yield f"src/shop/{part}/__init__.py", ""
            yield f"src/shop/{part}/AGENTS.md", f"Test {part} after each change.\n" * 20
        used = [divmod(n, _MODULES) for n in random.sample(range(number), min(number, 8))]
        body = "".join(
            f'v{n} = compute("word{random.randrange(50_000)}", {n})\n' for n in range(20)
        )
        python = "".join(f"from shop.part{p}.m{m} import v{p % 20}\n" for p, m in used)
        script = "".join(f'import {{ v{p % 20} }} from "../part{p}/m{m}"\n' for p, m in used)
        yield f"src/shop/{part}/{name}.py", f"import os\nfrom shop import core\n{python}{body}"
        yield f"tests/{part}/test_{part}_{name}.py", f"from shop.{part} import {name}\n{body}"
        yield f"web/src/{part}/{name}.ts", f'import "@/core"\n{script}{body}'
        yield f"web/src/{part}/{part}_{name}.test.ts", f'import "./{name}"\n{body}'
