"""Ask for a report's stages within the council's limits, and record each that falls back."""

from collections.abc import Sequence

from agister.engine.council.member_tasks import A, AnswerCheck, MemberTask
from agister.engine.council.members import MemberCaller
from agister.plan.model import Seat
from agister.record.council import Report

SHORTAGE = "the limits of cost and calls left too little"
_TRIES = 2  # members who are asked for one stage


class Stages:
    def __init__(self, members: MemberCaller, report: Report, votes: int) -> None:
        """`votes` is how many calls the vote takes. Those are always kept back."""
        self._members = members
        self._report = report
        self._votes = votes
        self._earlier = members.run.history.afforded_calls(members.council.step)
        # If not even one text and its vote fit, the run will stop at its limit whatever is left
        # out. So nothing is, and a resume with a larger limit gives the whole report.
        self._will_stop = not self._earlier and self._spare() < 1

    def _spare(self) -> int:
        """Count the calls that are left, if each costs what the council's have on average."""
        members = self._members
        by_calls = members.council.guardrails.max_calls - members.calls
        budgets = members.limits.budgets
        mean = budgets[0].spent / max(members.calls, 1)
        by_cost = int(min(budget.left for budget in budgets) / mean) if mean else by_calls
        return min(by_calls, by_cost) - self._votes

    def afford(self, stage: str, wanted: int, keep: int = 0) -> int:
        """Return how many of the wanted calls fit, with `keep` more left for later stages.

        A resume takes the earlier answer, so that it repeats no task.
        """
        fitting = wanted if self._will_stop else max(min(wanted, self._spare() - keep), 0)
        self._report.afforded[stage] = self._earlier.get(stage, fitting)
        return self._report.afforded[stage]

    def fall_back(self, why: str, instead: str) -> None:
        sentence = f"{why}, so {instead}"
        self._report.fallbacks.append(f"{sentence}.")
        self._members.run.recorder.warn(f"the report: {sentence}", self._members.council.step)

    async def ask(
        self,
        seats: Sequence[Seat],
        path: str,
        instruction: str,
        check: AnswerCheck[A],
        instead: str,
        keep: int = 0,
    ) -> tuple[MemberTask, A] | None:
        """Ask the first seat, and the second if that is absent. None if neither answers."""
        why = f"{SHORTAGE} for {path}"
        for seat in seats[:_TRIES]:
            if not self.afford(f"{path}/{seat.name}", 1, keep):
                break
            if answered := await self._members.ask([MemberTask(seat, path, instruction)], check):
                return answered[0]
            why = f"nobody answered at {path}"
        self.fall_back(why, instead)
        return None
