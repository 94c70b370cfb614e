"""Rules on the source tree that import-linter's layers do not cover."""

import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp
import pytest

import agister
from support.box import write

SOURCE = Path(agister.__file__).parent


def import_cycle(package):
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return None


def test_there_is_no_import_cycle():
    assert import_cycle("agister") is None


@pytest.mark.parametrize("place", ["if TYPE_CHECKING:", "def later():"])
def test_an_import_that_is_put_off_still_makes_a_cycle(tmp_path, monkeypatch, place):
    modules = {"__init__": "", "a": "import looped.b", "b": f"{place}\n    import looped.a"}
    write(tmp_path, {f"looped/{name}.py": text for name, text in modules.items()})
    monkeypatch.syspath_prepend(tmp_path)
    assert set(import_cycle("looped")) == {"looped.a", "looped.b"}


def test_no_folder_has_more_than_twenty_modules():
    sizes = Counter(path.parent for path in SOURCE.rglob("*.py"))
    assert {folder: size for folder, size in sizes.items() if size > 20} == {}


def test_nothing_below_the_command_line_names_it():
    """A module that is started by name escapes the check of imports."""
    below = (path for path in SOURCE.rglob("*.py") if SOURCE / "cli" not in path.parents)
    naming = [path for path in below if re.search(r"agister\.cli\b", path.read_text())]
    assert naming == [SOURCE / "__main__.py"]
