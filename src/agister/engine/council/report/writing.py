"""Write a report's first version: the outline, the data, the sections and the summary."""

from typing import Any

from msgspec import structs

from agister.engine.council.answers import MemberAnswer
from agister.engine.council.board import as_json
from agister.engine.council.member_tasks import AnswerCheck, MemberTask
from agister.engine.council.members import MemberCaller
from agister.engine.council.report import answers
from agister.engine.council.report.sections import DEPTHS, Section, for_members, text_faults
from agister.engine.council.report.stages import SHORTAGE, Stages
from agister.plan.model import Seat
from agister.record.council import Council, Report

_PLAIN = "the conclusion is one plain text"
_AFTER_SECTIONS = 2  # calls: the summary, and one review
_FEWEST_SECTIONS, _LONGEST_TITLE, _SHOWN_ROWS = 2, 120, 40
_SUMMARY_SHARE = 0.1
_TEXT = AnswerCheck(answers.SectionText, lambda answer: text_faults(answer.text))


def in_order(members: MemberCaller, first: str) -> list[Seat]:
    """List the seats from `first`, with those who have been absent most at the end."""
    absences = {member.name: len(member.absences) for member in members.council.members}
    return sorted(members.step.seats, key=lambda seat: (seat.name != first, absences[seat.name]))


def datasets_of(council: Council) -> list[dict[str, Any]]:
    """Describe the datasets to a writer, each with its first rows."""
    return [
        structs.asdict(each) | {"rows": each.rows[:_SHOWN_ROWS], "rows_in_all": len(each.rows)}
        for each in sorted(council.datasets, key=lambda each: (len(each.id), each.id))
    ]


class FirstVersion:
    def __init__(self, members: MemberCaller, report: Report, stages: Stages) -> None:
        self._members = members
        self._council = members.council
        self._report = report
        self._stages = stages
        self._depth = DEPTHS[members.council.guardrails.depth]
        self.writers: list[str] = []

    async def write(self) -> list[Section] | None:
        """Return the summary and the sections, or None if there can be no report."""
        if (outline := await self._outline()) is None:
            return None
        sections = [
            Section(number, " ".join(planned.title.split()), planned.brief)
            for number, planned in enumerate(outline.sections, 1)
        ]
        self._report.sections = [section.title for section in sections]
        await self._collect_data(outline)
        sections = await self._sections(sections, [each.assignee for each in outline.sections])
        if not any(section.text for section in sections):
            self._stages.fall_back("no section was written", _PLAIN)
            return None
        return [await self._summary(sections), *sections]

    async def _outline(self) -> answers.Outline | None:
        most = self._stages.afford("outline", self._depth.most, keep=1 + _AFTER_SECTIONS)
        if most < _FEWEST_SECTIONS:
            self._stages.fall_back(f"{SHORTAGE} for a report", _PLAIN)
            return None
        if most < self._depth.fewest:
            why = f"{SHORTAGE} for {self._depth.fewest} sections"
            self._stages.fall_back(why, f"there are at most {most}")
        task = {
            "sections": {"fewest": min(self._depth.fewest, most), "most": most},
            "words_in_all": self._depth.words,
            "datasets": datasets_of(self._council),
        }
        check = AnswerCheck(answers.Outline, lambda outline: self._outline_faults(outline, most))
        seats = in_order(self._members, self._members.step.scribe)
        answered = await self._stages.ask(seats, "outline", as_json(task), check, _PLAIN)
        return answered[1] if answered else None

    def _outline_faults(self, outline: answers.Outline, most: int) -> list[str]:
        names = [seat.name for seat in self._members.step.seats]
        titles = [section.title.strip().casefold() for section in outline.sections]
        faults = [
            f"{section.assignee!r} is no member; choose one of {', '.join(names)}"
            for section in outline.sections
            if section.assignee not in names
        ]
        if not 1 <= len(titles) <= most:
            faults.append(f"the outline has {len(titles)} sections; give it from 1 to {most}")
        if len(set(titles)) < len(titles) or not all(0 < len(t) <= _LONGEST_TITLE for t in titles):
            faults.append(
                f"give each section a title of its own, of 1 to {_LONGEST_TITLE} characters"
            )
        return faults

    async def _collect_data(self, outline: answers.Outline) -> None:
        if not outline.data_wanted:
            return
        instead = "it has only the datasets that were saved before"
        able = [seat for seat in self._members.step.seats if "save_dataset" in seat.tools]
        if not able:
            self._stages.fall_back("no member has the tool save_dataset", instead)
            return
        able.sort(key=lambda seat: (seat.role != "analyst", seat.role != "researcher"))
        task = {"data_wanted": outline.data_wanted, "datasets": datasets_of(self._council)}
        keep = len(outline.sections) + _AFTER_SECTIONS
        await self._stages.ask(
            able, "data", as_json(task), AnswerCheck(MemberAnswer), instead, keep
        )

    async def _sections(self, sections: list[Section], assignees: list[str]) -> list[Section]:
        """Ask for all sections at once. Those of absent members then go to others."""
        shared = {
            "outline": [{"title": each.title, "brief": each.brief} for each in sections],
            "words": round(self._depth.words * (1 - _SUMMARY_SHARE) / len(sections)),
            "datasets": datasets_of(self._council),
        }
        texts: dict[str, dict[str, str]] = {}
        for attempt in 0, 1:
            jobs = [
                MemberTask(
                    seat, f"section/{each.number}", as_json({"your_section": each.title} | shared)
                )
                for each, name in zip(sections, assignees, strict=True)
                for seat in in_order(self._members, name)[attempt : attempt + 1]
                if f"section/{each.number}" not in texts
            ]
            fitting = self._stages.afford(f"sections/{attempt + 1}", len(jobs))
            for job, answer in await self._members.ask(jobs[:fitting], _TEXT):
                texts[job.path] = {"text": answer.text, "call": self._members.name_of(job)}
                self.writers.append(job.seat.name)
        written = [structs.replace(s, **texts.get(f"section/{s.number}", {})) for s in sections]
        if texts and (missing := [str(each.number) for each in written if not each.text]):
            why = SHORTAGE if fitting < len(jobs) else "nobody answered"
            self._stages.fall_back(
                f"{why} for section {', '.join(missing)}", "the first version lacks it"
            )
        return written

    async def _summary(self, sections: list[Section]) -> Section:
        task = as_json(
            {"words": round(self._depth.words * _SUMMARY_SHARE), "sections": for_members(sections)}
        )
        seats = in_order(self._members, self._members.step.scribe)
        answered = await self._stages.ask(
            seats, "summary", task, _TEXT, "the first version has none"
        )
        if answered is None:
            return Section(0, "Summary")
        job, answer = answered
        self.writers.insert(0, job.seat.name)
        return Section(0, "Summary", text=answer.text, call=self._members.name_of(job))
