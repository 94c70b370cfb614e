"""The fields that Agister reads in the answers of a report's tasks."""

from typing import Annotated

from msgspec import Meta, Struct

from agister.engine.council.answers import MemberAnswer


class PlannedSection(Struct):
    title: str
    assignee: str
    brief: str = ""


class Outline(MemberAnswer):
    sections: list[PlannedSection]
    data_wanted: list[str]


class SectionText(MemberAnswer):
    text: str


class Review(MemberAnswer):
    score: Annotated[float, Meta(ge=0, le=100)]
    comments: list[str]


class RevisedSection(Struct):
    number: int
    text: str


class Revision(MemberAnswer):
    sections: list[RevisedSection]
