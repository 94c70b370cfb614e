"""What a change reaches in the import graph."""

import ast
import os
import time
from pathlib import Path

import pytest

import agister
from agister.guards.impact.graph import index, python_source
from agister.guards.impact.graph.build import build_graph
from agister.guards.tree import staged_files, worktree_files


def graph_of(box, files=None, cache=None):
    box.files(files or {})
    return build_graph(worktree_files(box.repo), cache)


def picked(graph, changed):
    """The short names of the tests that a change reaches."""
    names = (path.rpartition("/")[2] for path in graph.reached_from([changed]) if path != changed)
    found = (name for name in names if name.startswith("test_") or ".test." in name)
    return " ".join(sorted(name.removeprefix("test_").partition(".")[0] for name in found))


PYTHON = {
    "pyproject.toml": (
        '[project.scripts]\nshop = "shop.cli:main"\n'
        '[project.entry-points."shop.themes"]\ndark = "ns.dark"\n'
        '[tool.setuptools.package-dir]\nrenamed = "lib"\n'
        '[tool.pytest.ini_options]\npythonpath = ["tools"]\n'
    ),
    "src/shop/__init__.py": "",
    "src/shop/__main__.py": "from . import cli",
    "src/shop/cli.py": "def main():\n    from .cart import (  # (late)\n total,\n )",
    "src/shop/cart.py": (
        '"""import shop.unused"""\nimport json, shop.tax as tax\n# import shop.unused\n'
        "if TYPE_CHECKING:\n    from shop import unused\n\nfrom \\\n  shop import rates\n"
        'print("shop", "settings.json", "unused.py")'
    ),
    "src/shop/tax.py": "type Rate[T] = list[T]\ndef half_written(:\nfrom .gone import x",
    "src/shop/rates.py": 'open(HERE / "tables" / f"{country}.csv")',
    "src/shop/tables/nl.csv": "",
    "src/shop/json.py": "",
    "src/shop/unused.py": "",
    "src/shop/pay/__init__.py": 'import_module(f".{name}", __name__)',
    "src/shop/pay/card.py": "from ..mail import send",
    "src/shop/mail.py": "",
    "src/shop/ship.py": 'import_module(f".{name}", "ns.carriers")',
    "src/ns/carriers/post.py": "",
    "tests/test_walk.py": "from ns import labels\npkgutil.walk_packages(labels.__path__)",
    "tests/test_load.py": 'name = f"ns.forms.{kind}"\nimport_module(name)',
    "tests/test_themes.py": 'entry_points(group="shop.themes")',
    "tests/test_shell.py": 'run(["sh", "scripts/backup.sh"])',
    "scripts/backup.sh": "# python -m shop\npython -m ns.backup --all",
    "lib/old.py": "",
    "tools/__init__.py": "",
    "tools/release.py": "",
    "scripts/__init__.py": "",
    "scripts/seed": "#!/usr/bin/env python3\nimport seeds\nif __name__ == '__main__': pass",
    "scripts/seeds.py": "",
    "examples/first.py": "import shop.mail",
    "settings.py": "",
    "tests/db/conftest.py": 'pytest_plugins = ["database"]',
    "tests/database.py": "",
    "tests/db/test_db.py": "",
    "tests/test_cart.py": "\ufefffrom shop.cart import *\r\nimport os\r\n",
    "tests/test_command.py": 'run("uv run shop --help")',
    "tests/test_module.py": 'run([sys.executable, "-m", "shop"])',
    "tests/test_inline.py": 'run([python, "-c", "import os; from shop import ship"])',
    "tests/test_patch.py": 'patch("shop.mail.send")',
    "tests/test_pay.py": "import shop.pay",
    "tests/test_roots.py": "import release, renamed.old",
    "tests/test_seed.py": 'run(ROOT / "scripts/seed")',
    "tests/test_examples.py": '(ROOT / "examples").glob("*.py")',
    "web/pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = site_.conf",
    "web/site_/conf.py": 'INSTALLED_APPS = ["blog.apps.Blog"]',
    "web/setup.cfg": "[options.entry_points]\npytest11 =\n    web = web_plugin\n",
    "web/blog/admin.py": "",
    "web/test_site.py": "",
}
PYTHON_PICKS = {
    "src/shop/__init__.py": "cart command examples inline module patch pay themes",
    "src/shop/__main__.py": "module",
    "src/shop/cli.py": "command module",
    "src/shop/gone.py": "cart command module",
    "src/shop/tables/nl.csv": "cart command module",
    "src/shop/mail.py": "examples patch pay",
    "src/shop/pay/new.py": "pay",
    "src/ns/carriers/post.py": "inline",
    "src/ns/labels/small/a6.py": "walk",
    "src/ns/forms/customs.py": "load",
    "src/ns/dark.py": "themes",
    "src/ns/backup.py": "shell",
    "lib/old.py": "roots",
    "tools/release.py": "roots",
    "scripts/seeds.py": "seed",
    "tests/database.py": "db",
    "tests/__snapshots__/test_pay.ambr": "pay",
    "web/blog/admin.py": "site",
    "web/web_plugin.py": "site",
    **dict.fromkeys(["src/shop/json.py", "src/shop/unused.py", "settings.py", "README.md"], ""),
}

SCRIPTS = {
    "ui/package.json": '{"name": "@acme/kit", "main": "dist/index.js", "bin": "cli.js"}',
    "ui/cli.js": "",
    "ui/src/index.ts": "export * as button\n  from './button.js'",
    "ui/src/button.tsx": "const a = <p>Don't</p>, b = /['`]/; import('./button.css?inline')",
    "ui/test/built.test.js": "require('..')",
    "app/package.json": '{"imports": {"#db/*": {"node": "./server/db/*.js"}}}',
    "app/tsconfig.json": (
        '{ // comment\n"compilerOptions": {"paths": {"@core/*": ["./domain/*/api",],}, /* */}}'
    ),
    "app/vitest.config.ts": (
        "export default {test: {setupFiles: ['./boot.ts']},\n"
        "alias: {'~art': path.resolve(__dirname, 'assets/art'), '@': '/src'}}"
    ),
    "app/boot.ts": "",
    "app/src/index.ts": "",
    "app/src/page.vue": "<script>\nimport t from './i18n'\n// import './unused'\n</script>",
    "app/src/i18n/index.js": "import(/* chunk */ `./locales/${name}.json`)",
    "app/workspace.test.ts": 'import {button} from "@acme/kit/button"',
    "app/paths.test.ts": "import type {A} from '@core/cart'; import '#db/users'",
    "app/alias.test.ts": "import '~art/logo.svg'; import Page from '@/page.vue'",
    "app/mock.test.ts": "vi.mock('./src/clock', () => 1); import axios from 'axios'",
    "app/command.test.ts": "execa('kit', [join(__dirname, 'fixtures', 'order.xml')])",
    "odd/package.json": '{"name": 1, "bin": [], "imports": 2, "scripts": {"test": null}}',
    "odd/tsconfig.json": "{",
}
SCRIPT_PICKS = {
    "ui/src/button.css": "built workspace",
    "ui/cli.js": "built command workspace",
    "app/domain/cart/api/index.ts": "paths",
    "app/server/db/users.ts": "paths",
    "app/assets/art/logo.svg": "alias",
    "app/src/i18n/locales/nl.json": "alias",
    "app/src/clock.native.js": "mock",
    "app/__mocks__/axios.js": "mock",
    "app/__snapshots__/mock.test.ts.snap": "mock",
    "app/fixtures/order.xml": "command",
    "app/boot.ts": "alias command mock paths workspace",
    **dict.fromkeys(["ui/test/helper.js", "app/src/unused.js", "app/src/index.ts"], ""),
}


@pytest.mark.parametrize(
    ("files", "picks"), [(PYTHON, PYTHON_PICKS), (SCRIPTS, SCRIPT_PICKS)], ids=["python", "scripts"]
)
def test_a_change_reaches_the_tests_that_depend_on_it_and_no_others(box, files, picks):
    graph = graph_of(box, files)
    assert {changed: picked(graph, changed) for changed in picks} == picks
    assert graph.in_doubt == {}


def test_cycles_links_and_doubts(box, tmp_path):
    (outside := tmp_path / "outside.py").write_text("import a")
    (box.repo / "out.py").symlink_to(outside)
    (box.repo / "linked").symlink_to("real")
    (box.repo / "latin.py").write_bytes(b"# caf\xe9\nimport c\n")
    files = {"a.py": "import b, linked.m", "b.py": "import a", "c.py": "import b", "real/m.py": ""}
    files |= {"any.py": "__import__(name)", "any.js": "require(name)"}
    graph = graph_of(box, files | {"e2e/buy.ts": "import {test} from '@playwright/test'"})
    ways = {"a.py": "real/m.py", "b.py": "a.py", "c.py": "b.py", "latin.py": "c.py"}
    assert graph.reached_from(["real/m.py"]) == {"real/m.py": "real/m.py", **ways}
    assert graph.in_doubt == {
        "any.js": "imports a module whose name it computes",
        "any.py": "imports a module whose name it computes",
        "e2e/buy.ts": "tests the app through a browser",
        "out.py": "is a link that leaves the repository",
    }


def test_the_cache_saves_reading_and_never_changes_the_answer(box, tmp_path, monkeypatch):
    cache, test, scanned = tmp_path / "cache", box.repo / "test_t.py", []
    scan, now = index.facts_of, time.time_ns
    monkeypatch.setattr(index, "facts_of", lambda *file: scanned.append(file[0]) or scan(*file))

    def imported():
        graph = graph_of(box, cache=cache)
        return [name for name in "abcdefgh" if picked(graph, f"{name}.py")]

    box.commit({"test_t.py": "import a", "package.json": r'{"name": "\ud800"}'})
    assert imported() == ["a"]
    scanned.clear()
    before = test.stat()
    with monkeypatch.context() as coarse:  # a clock that does not tick between the edits
        lstat = os.lstat
        coarse.setattr(os, "lstat", lambda p, **k: before if p == str(test) else lstat(p, **k))
        for name in "bcdefg":
            test.write_text(f"import {name}")
            assert imported() == [name]
    assert scanned == ["test_t.py"] * 6
    file = cache / "import-graph"
    assert b"m:b" not in file.read_bytes()

    monkeypatch.setattr(time, "time_ns", lambda: now() + 10**10)  # every stamp is trusted
    assert imported() == ["g"]
    written = file.stat()
    assert (imported(), file.stat().st_ino) == (["g"], written.st_ino)
    before = test.stat()
    while test.stat().st_ctime_ns == before.st_ctime_ns:
        test.write_text("import h")
        os.utime(test, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert imported() == ["h"]
    assert picked(build_graph(staged_files(box.repo), cache), "a.py") == "t"
    assert imported() == ["h"]
    for damaged in (file.read_bytes().replace(b"m:h", b"m:a"), b""):
        file.write_bytes(damaged)
        assert imported() == ["h"]
    cache = file / "cannot be made"
    assert imported() == ["h"]


def test_the_scanner_finds_the_imports_that_python_parses():
    files = sorted(Path(agister.__file__).parent.rglob("*.py"))[::20]
    assert files
    for file in files:
        parsed = set()
        for node in ast.walk(ast.parse(text := file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                parsed |= {start + alias.name for alias in node.names}
        code, _ = python_source.without_strings(text)
        assert set(python_source.imported_names(code)) == parsed, file
