"""PDF, by Typst. The tree goes to a fixed template as JSON, so no text is ever Typst source."""

from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import typst
from msgspec.structs import replace

from agister.common.errors import AgisterError
from agister.deliverables.paging import Pager
from agister.deliverables.tree import DocumentTree


def write(document: DocumentTree) -> bytes:
    template = files("agister.deliverables.writers").joinpath("page.typ").read_bytes()
    fitted = replace(document, blocks=Pager().fitted(document.blocks))
    inputs = {"document": msgspec.json.encode(fitted).decode()}
    with TemporaryDirectory() as root:  # all that Typst could read
        (main := Path(root, "page.typ")).write_bytes(template)
        try:
            return typst.compile(str(main), root=root, sys_inputs=inputs)
        except RuntimeError as error:
            raise AgisterError(f"Typst could not make the pdf ({error})", "try html") from error
