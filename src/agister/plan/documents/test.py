"""Check a workflow test."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from agister.plan.cursor import Cursor
from agister.settings.files import Ref
from agister.settings.formats.test import Test


def check_test(top: Cursor) -> None:
    test: Test = top.document.value
    if f"workflows/{test.workflow}.yaml" not in test.settings:
        top.at("workflow").check_exists(Ref("workflow", test.workflow))
    _check_files(top.at("settings"), test.settings)
    for step, council in test.councils.items():
        _check_files(top.at("councils", step, "texts"), council.texts)
    _check_files(top.at("files"), test.files)
    _check_files(top.at("uncommitted"), test.uncommitted)
    _check_files(top.at("expect", "files"), test.expect.files)
    for name in test.params.keys() & test.text.keys():
        top.at("text", name).refuse("is also under params", "give it once")


def _check_files(here: Cursor, names: Iterable[str]) -> None:
    for name in names:
        path = PurePosixPath(name)
        if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
            fix = "give a path from its root"
            here.at(name).refuse("is not a file of the scratch repository", fix)
