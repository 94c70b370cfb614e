"""Only `record` opens a run's log, one reader reads it, and only the store says if it is live."""

import ast
from pathlib import Path

import pytest

import agister

pytestmark = pytest.mark.slow

SOURCE = Path(agister.__file__).parent
_PATH_MAKERS = ("Path", "open", "join", "joinpath", "with_name", "glob", "rglob")


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def names_the_log(node):
    is_literal = isinstance(node, ast.Constant) and str(node.value).endswith("events.jsonl")
    return is_literal or name_of(node) == "EVENTS"


def makes_the_logs_path(node):
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return names_the_log(node.right)
    if isinstance(node, ast.Call) and name_of(node.func) in _PATH_MAKERS:
        return any(map(names_the_log, node.args))
    if isinstance(node, ast.JoinedStr):
        return any(f"/{end}" in ast.unparse(node) for end in ("{EVENTS}", "events.jsonl"))
    return False


@pytest.fixture(scope="module")
def functions_with():
    trees = {str(p.relative_to(SOURCE)): ast.parse(p.read_text()) for p in SOURCE.rglob("*.py")}

    def find(test):
        return {
            (file, function.name)
            for file, tree in trees.items()
            for function in ast.walk(tree)
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
            and any(map(test, ast.walk(function)))
        }

    return find


def test_only_these_functions_make_the_path_of_a_log(functions_with):
    assert functions_with(makes_the_logs_path) == {
        ("record/log/reader.py", "__init__"),
        ("record/log/reader.py", "open_to_lock"),
        ("record/store.py", "create"),
        ("record/store.py", "take_over"),
        ("record/store.py", "is_live"),
        # These neither read nor lock it.
        ("record/log/reader.py", "has_log"),
        ("record/log_cache.py", "log_of"),
        ("record/log_cache.py", "_reporting_damage"),
        ("record/index/update.py", "_stamp"),
    }


def test_only_the_store_asks_who_owns_a_log(functions_with):
    askers = functions_with(lambda node: name_of(node) == "is_owned")
    of_forks = ("archive/kept_forks.py", "engine/interactive/admit.py")
    of_experiments = ("experiments/running/lock.py", "experiments/tasks/store.py")
    of_other_locks = (*of_forks, *of_experiments, "delivery/goals/", "worktree/")
    assert {(file, name) for file, name in askers if not file.startswith(of_other_locks)} == {
        ("record/store.py", "is_live")
    }
    lockers = functions_with(lambda node: name_of(node) == "open_to_lock")
    assert {file for file, _ in lockers} == {"archive/delete.py", "archive/export.py"}
