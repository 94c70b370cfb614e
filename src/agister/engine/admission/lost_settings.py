"""Refuse to resume on a shipped document where the run had one of the user's own."""

from collections.abc import Iterable

from agister.common.errors import RunError
from agister.record.run_folder import RunFolder
from agister.settings.catalog import Document
from agister.settings.shipped import SHIPPED


def refuse_shipped_stand_ins(earlier: RunFolder, documents: Iterable[Document]) -> None:
    """A copy that was never edited may go, since the shipped one is the same."""
    for document in documents:
        had = [each for each in earlier.record.definitions if each.ref == str(document.ref)]
        if not document.is_shipped or any(each.layer == SHIPPED for each in had):
            continue
        paths = {source.path for source in document.sources}
        digests = {source.digest for source in document.sources}
        for gone in had:
            if gone.path not in paths and gone.digest not in digests:
                cause = f"{gone.path} is gone, so the shipped {document.ref} would take its place"
                fix = f"put it back (the run keeps a copy in {earlier.folder / 'definitions'})"
                raise RunError("settings", cause, fix, "start a new run", field="workflow")
