"""Write a report, review and revise it against its score, and put it to the vote."""

from typing import Any

from msgspec import structs

from agister.deliverables.numbers import HeldNumbers
from agister.engine.council.board import as_json
from agister.engine.council.citations.numbers import held_numbers, unsourced_numbers
from agister.engine.council.member_tasks import AnswerCheck
from agister.engine.council.members import MemberCaller
from agister.engine.council.phases.sign import dissent, poll, sign, vote
from agister.engine.council.report import answers
from agister.engine.council.report.score import check_report, is_worse, scored
from agister.engine.council.report.sections import DEPTHS, Section, for_members, joined, text_faults
from agister.engine.council.report.stages import Stages
from agister.engine.council.report.writing import FirstVersion, datasets_of, in_order
from agister.engine.council.setup import debates
from agister.engine.council.tallies import has_majority, is_signed
from agister.record.citations import citations_at
from agister.record.council import Draft, Report, ReportRound, Source


async def write_report(members: MemberCaller) -> None:
    council = members.council
    council.report = report = Report()
    members.publish("compile")
    votes = len(members.debaters) if debates(council) else max(len(council.members) - 1, 1)
    stages = Stages(members, report, votes)
    first = FirstVersion(members, report, stages)
    if (sections := await first.write()) is None:
        await (sign if debates(council) else vote)(members)
        return
    versions = _Versions(members, report, stages, sections, first.writers[0])
    await versions.improve()
    await versions.put_to_vote()


class _Versions:
    def __init__(
        self,
        members: MemberCaller,
        report: Report,
        stages: Stages,
        sections: list[Section],
        writer: str,
    ) -> None:
        self._members = members
        self._council = members.council
        self._report = report
        self._stages = stages
        self._sections = sections  # of the version that is kept
        self._writer = writer  # of the newest version
        self._held: HeldNumbers | None = None
        self._held_from: list[Source] = []

    @property
    def _kept(self) -> ReportRound:
        return next(each for each in reversed(self._report.rounds) if not each.rolled_back)

    async def improve(self) -> None:
        """Revise until a version passes, a revision is worse, or the rounds run out."""
        await self._begin_draft(self._sections)
        for _ in range(self._council.guardrails.max_review_rounds - 1):
            kept = self._kept
            if kept.passed or not (kept.reviewer or kept.validator < 100):
                return
            points = {"errors": kept.errors, "warnings": kept.warnings, "comments": kept.comments}
            if (sections := await self._revise(points, "the last version stands")) is None:
                return
            version = await self._review(sections)
            if is_worse(version, kept):
                version.rolled_back = True
                return
            await self._keep(sections, version)

    async def put_to_vote(self) -> None:
        """Revise for objections until it is signed. Such a revision is never rolled back."""
        council = self._council
        revisions = council.guardrails.max_revisions
        for _ in range(revisions if debates(council) else min(revisions, 1)):
            if await self._vote():
                return
            self._members.publish("compile")
            points = {"objections": dissent(council.drafts[-1])}
            if (sections := await self._revise(points, "it is delivered unsigned")) is None:
                return
            await self._begin_draft(sections)
        await self._vote()

    async def _vote(self) -> bool:
        members, draft = self._members, self._council.drafts[-1]
        if debates(self._council):
            task, voters, passes = "sign", members.debaters, is_signed
        else:
            others = [seat for seat in members.step.seats if seat.name != draft.writer]
            task, voters, passes = "vote", others or members.step.seats, has_majority
        draft.votes = await poll(members, task, draft, voters)
        draft.signed = passes(draft.votes, [seat.name for seat in voters])
        return draft.signed

    async def _begin_draft(self, sections: list[Section]) -> None:
        """Record a draft before its review, so that a run that stops there has it to show."""
        drafts = self._council.drafts
        drafts.append(await self._draft(len(drafts) + 1, sections))
        self._report.score, self._report.passed = None, False
        await self._keep(sections, await self._review(sections))

    async def _keep(self, sections: list[Section], version: ReportRound) -> None:
        drafts = self._council.drafts
        self._sections, drafts[-1] = sections, await self._draft(len(drafts), sections)
        self._report.score, self._report.passed = version.score, version.passed

    async def _draft(self, number: int, sections: list[Section]) -> Draft:
        text, calls = joined(sections), (each.call for each in sections if each.call)
        return Draft(
            number=number,
            writer=self._writer,
            text=text,
            citations=citations_at(self._council, *calls),
            unsourced=unsourced_numbers(text, await self._held_numbers()),
        )

    async def _held_numbers(self) -> HeldNumbers:
        """Read the sources again only if there are new ones."""
        if self._held is None or self._held_from != self._council.sources:
            self._held_from = list(self._council.sources)
            self._held = await held_numbers(self._members)
        return self._held

    async def _review(self, sections: list[Section]) -> ReportRound:
        """Score a version. Its writer reviews it only in a council of one."""
        number = len(self._report.rounds) + 1
        findings = check_report(self._council, sections, await self._held_numbers())
        seats = self._members.step.seats
        others = [seat for seat in seats if seat.name != self._writer] or list(seats)
        others.sort(key=lambda seat: seat.role not in ("critic", "overseer"))
        task = {
            "sections": for_members(sections),
            "datasets": datasets_of(self._council),
            "found_by_code": findings._asdict(),
        }
        instead = f"version {number} has only code's score, and cannot pass"
        check = AnswerCheck(answers.Review)
        answered = await self._stages.ask(others, f"review/{number}", as_json(task), check, instead)
        reviewer, review = (answered[0].seat.name, answered[1]) if answered else (None, None)
        self._report.rounds.append(scored(self._council, number, findings, reviewer, review))
        return self._report.rounds[-1]

    async def _revise(self, points: dict[str, Any], instead: str) -> list[Section] | None:
        """Return the next version, or None if there is none."""
        words = {"now": self._kept.words, "wanted": DEPTHS[self._council.guardrails.depth].words}
        task = {
            "words": words,
            "sections": for_members(self._sections),
            "datasets": datasets_of(self._council),
        }
        seats = in_order(self._members, self._writer)
        path, check = (
            f"revise/{len(self._report.rounds) + 1}",
            AnswerCheck(answers.Revision, self._faults),
        )
        answered = await self._stages.ask(
            seats, path, as_json(points | task), check, instead, keep=1
        )
        if answered is None:
            return None
        (job, revision), sections = answered, list(self._sections)
        for each in revision.sections:
            if each.text != (old := sections[each.number]).text:
                call = self._members.name_of(job)
                sections[each.number] = structs.replace(old, text=each.text, call=call)
        if sections == self._sections:
            self._stages.fall_back(f"{job.seat.name} changed nothing at {path}", instead)
            return None
        self._writer = job.seat.name
        return sections

    def _faults(self, revision: answers.Revision) -> list[str]:
        last = len(self._sections) - 1
        faults = [
            f"section {each.number}: {fault}"
            for each in revision.sections
            for fault in text_faults(each.text)
        ]
        numbers = [each.number for each in revision.sections]
        if len(set(numbers)) < len(numbers) or not all(0 <= number <= last for number in numbers):
            faults.append(f"give each section at most once, by its number from 0 to {last}")
        return faults
