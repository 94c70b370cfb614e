"""The tool `save_dataset`: figures for a report's tables and charts, checked against sources."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from agister.common.files import digest
from agister.deliverables.datasets import Cell, cell_number, cell_text
from agister.engine.council.citations.numbers import held_numbers, unsourced_numbers
from agister.engine.council.tools.tool import Caller, Refused, Tool, ToolResult
from agister.record.council import Additions, Dataset

_MAX_DATASETS, _MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 24, 200, 12, 200
_SMALLEST, _LARGEST = 1e-20, 1e20
_Name = Annotated[str, Meta(max_length=_MAX_CHARACTERS, pattern=r"\S")]


class SaveDataset(Struct, forbid_unknown_fields=True):
    title: _Name
    columns: Annotated[
        list[_Name],
        Meta(min_length=2, max_length=_MAX_COLUMNS, description="Their names, with any unit"),
    ]
    rows: Annotated[
        list[list[Cell]],
        Meta(min_length=1, max_length=_MAX_ROWS, description="A label first; null if unknown"),
    ]
    sources: Annotated[list[int], Meta(description="The numbers of the sources that hold it")] = []


def _check(caller: Caller, given: SaveDataset) -> None:
    width = len(given.columns)
    for number, row in enumerate(given.rows, 1):
        if len(row) != width:
            raise Refused(f"row {number} has {len(row)} cells for {width} columns; fill with null")
        for cell in filter(None, row):
            if isinstance(cell, str) and len(cell) > _MAX_CHARACTERS:
                raise Refused(f"row {number} has a cell of over {_MAX_CHARACTERS} characters")
            if isinstance(cell, float) and not _SMALLEST <= abs(cell) <= _LARGEST:
                raise Refused(f"row {number} has {cell}, which is out of range; use another unit")
    if unknown := set(given.sources) - {source.number for source in caller.council.sources}:
        raise Refused(f"there is no source {min(unknown)}; read the source first")


async def _save(caller: Caller, given: SaveDataset) -> ToolResult:
    _check(caller, given)
    held = await held_numbers(caller.members, only=given.sources)
    # A label such as Q3 is a name, and no figure.
    cells = (c for r in given.rows for at, c in enumerate(r) if at or cell_number(c) is not None)
    unsourced = [cell_text(c) for c in cells if c is not None and not held.holds_cell(c)]
    labels = (row[0] for row in given.rows if isinstance(row[0], str))
    for words in (given.title, *given.columns, *labels):
        unsourced += unsourced_numbers(words, held)
    name = f"D{caller.number('dataset', digest(msgspec.json.encode([caller.member, given])))}"
    if len({name, *(each.id for each in caller.council.datasets)}) > _MAX_DATASETS:
        raise Refused(f"the council has its limit of {_MAX_DATASETS} datasets; use one of those")
    dataset = Dataset(
        id=name,
        member=caller.member,
        title=given.title,
        columns=given.columns,
        rows=given.rows,
        sources=list(dict.fromkeys(given.sources)),
        unsourced=list(dict.fromkeys(unsourced)),
    )
    result = {"id": name, "not_in_its_sources": dataset.unsourced}
    return ToolResult(result, Additions(datasets=[dataset]))


TOOLS = [
    Tool(
        "save_dataset",
        "Save figures for the report's tables and charts, and get their id. Copy each number as "
        "its source gives it: one that the named sources do not hold is marked in the report.",
        SaveDataset,
        _save,
    )
]
