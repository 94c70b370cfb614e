"""Check a workflow test."""

from pathlib import PurePosixPath

from agister.plan.resolution import Resolution
from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.formats.test import Test


def check_test(trace: Resolution, document: Document) -> None:
    test: Test = document.value
    trace.exists(Ref("workflow", test.workflow), document, ("workflow",))
    files = {
        ("files",): test.files,
        ("uncommitted",): test.uncommitted,
        ("expect", "files"): test.expect.files,
    }
    for field, paths in files.items():
        for name in paths:
            path = PurePosixPath(name)
            if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
                said, fix = "is not a file of the scratch repository", "give a path from its root"
                trace.refuse(document.problem((*field, name), said, fix))
    for name in test.params.keys() & test.text.keys():
        trace.refuse(document.problem(("text", name), "is also under params", "give it once"))
