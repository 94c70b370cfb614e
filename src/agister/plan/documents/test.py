"""Check a workflow test."""

from pathlib import PurePosixPath

from agister.plan.resolution import Resolution
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats.test import Test


def check_test(resolution: Resolution, document: Document) -> None:
    test: Test = document.value
    resolution.exists(Ref("workflow", test.workflow), document, ("workflow",))
    files = {
        ("files",): test.files,
        ("uncommitted",): test.uncommitted,
        ("expect", "files"): test.expect.files,
    }
    for field, paths in files.items():
        for name in paths:
            path = PurePosixPath(name)
            if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
                message, fix = (
                    "is not a file of the scratch repository",
                    "give a path from its root",
                )
                resolution.refuse_at(document, (*field, name), message, fix)
    for name in test.params.keys() & test.text.keys():
        resolution.refuse_at(document, ("text", name), "is also under params", "give it once")
