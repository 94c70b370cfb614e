"""The types that all formats share.

The names and docstrings of all structs in this folder are public: the editor's schema shows them.
"""

from typing import Annotated, Literal, NewType

from msgspec import Meta, Struct

Duration = NewType("Duration", float)  # seconds, above zero
Pause = NewType("Pause", float)  # seconds, which may be zero
Argv = NewType("Argv", list[str])  # a lone string is read as a list of one
Expression = NewType("Expression", str)
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Dollars = Annotated[float, Meta(gt=0)]
Price = Annotated[float, Meta(ge=0)]
Access = Literal["read-only", "read-write"]


class Fields(Struct, frozen=True, kw_only=True):
    pass


class Header(Fields, frozen=True, kw_only=True):
    schema: str | None = None
    name: str | None = None
    description: str | None = None
