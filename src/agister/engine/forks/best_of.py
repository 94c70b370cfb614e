"""Run a `best_of`: make the tries, check each, choose one, and adopt it."""

from functools import partial

from agister.common.errors import RunError
from agister.common.text import listing, one_line
from agister.engine.errors import without_flags
from agister.engine.forks.adoption import adopt, notice_edits
from agister.engine.forks.checkout import ForkCheckout
from agister.engine.forks.group import ForkGroup, LiveFork
from agister.engine.forks.isolate import will_start
from agister.engine.forks.judge import judge_call, judge_prompt, labelled
from agister.engine.forks.tries import Entrant, describe_tries, for_output
from agister.engine.replay.shifted_steps import Cause, shift_error
from agister.engine.steps.check import check_try, verifier_of
from agister.engine.steps.host import StepHost
from agister.engine.steps.parallel import fails_group, run_many
from agister.engine.steps.scope import Frame, Outcome, Undecided, first_unknown
from agister.plan import model
from agister.record import events
from agister.record.model import Selection, Try
from agister.settings.formats.process import Verification

# Like a refusal, these say nothing about a try's work.
_NEVER_BEGAN = ("setup", "storage", "auth", "capacity")


class BestOfRunner:
    def __init__(self, host: StepHost, step: model.BestOfStep, name: str, frame: Frame) -> None:
        self._host, self._run = host, host.run
        self._step, self._name, self._frame = step, name, frame._replace(sessions={})
        self._group = ForkGroup(host, name, frame.limits, goes_on=True)
        self._judge_name = f"{name}/{model.JUDGE}"
        history = host.run.history
        earlier = history.selection(name)
        self._chosen = earlier if earlier and (earlier.winner or earlier.judge) else None
        # Once the resumed run had begun to choose, it is among the tries as they then were.
        self._group.failures_stand = bool(self._chosen or history.fork(self._judge_name))

    async def perform(self) -> Outcome:
        run, group, limits = self._run, self._group, self._frame.limits
        await group.begin()
        ended = await self._make_tries()
        outcomes = {entrant.name: outcome for entrant, outcome in ended}
        errors = [outcome.error for outcome in outcomes.values() if outcome.error]
        if fatal := next((error for error in errors if not limits.can_go_on_after(error)), None):
            raise fatal
        if unknown := first_unknown(outcomes.values()):
            raise Undecided(unknown)
        selection = await self._select(describe_tries(run, ended, group.ended))
        run.recorder.emit(events.TrySelected(selection), self._name)
        winner = next((each for each in selection.tries if each.step == selection.winner), None)
        output = {
            "winner": winner and winner.node,
            "reason": selection.reason,
            "output": winner and outcomes[winner.step].output,
            "tries": [
                for_output(each, outcomes[each.step], group.ended.get(each.step))
                for each in selection.tries
            ],
        }
        if winner is None:
            await notice_edits(run, self._name)
            return Outcome(output, self._no_winner(selection, errors))
        for each in selection.tries:
            if each.error:
                run.recorder.emit(events.StepTolerated(), each.step)
        return await self._adopt(winner, output)

    async def _make_tries(self) -> list[tuple[Entrant, Outcome]]:
        step, frame = self._step, self._frame
        entrants = [
            Entrant(inner, number, f"{self._name}/{number}/{inner.node}")
            for number in range(1, step.count + 1)
            for inner in step.steps
        ]
        is_fatal = partial(fails_group, self._run, "any", frame.under(self._name))
        width = step.max_parallel or len(entrants)
        ended = await run_many(self._run, frame.limits, entrants, self._run_try, width, is_fatal)
        return [*zip(entrants, ended, strict=True)]

    async def _run_try(self, entrant: Entrant) -> Outcome:
        frame = self._frame.under(f"{self._name}/{entrant.number}")._replace(sessions={})
        if not will_start(entrant.step, frame):
            return await self._host.run_step(entrant.step, frame)
        if self._group.failures_stand and not self._run.history.fork(entrant.name):
            why = "the run being resumed had begun to choose without it"
            self._run.recorder.warn(f"this try is left out, since {why}", entrant.name)
            return Outcome(skipped=True)
        return await self._group.run(entrant.name, partial(self._in_fork, entrant, frame))

    async def _in_fork(
        self, entrant: Entrant, frame: Frame, host: StepHost, live: LiveFork | None
    ) -> Outcome:
        check, workspace = self._step.verification, host.run.workspace
        if check and live and live.is_new:
            await _require_usable_check(host, live.checkout, check, entrant, frame)
        outcome = await host.run_step(entrant.step, frame)
        if workspace.repository:
            has_changes = workspace.logical != workspace.initial
        else:  # it ended in the resumed run
            earlier = host.run.history.fork(entrant.name)
            has_changes = bool(earlier and earlier.fork.patch)
        if check is None or outcome.error or outcome.unknown or not has_changes:
            return outcome
        if live:
            await workspace.in_thread(live.left_out.withdraw_files)
        checked = await check_try(host, check, frame.under(entrant.name))
        return outcome._replace(error=checked.error, unknown=checked.unknown)

    async def _select(self, tries: list[Try]) -> Selection:
        passed = [each for each in tries if each.verdict == "passed"]
        selection = Selection(step=self._name, winner=None, reason="no try passed", tries=tries)
        if self._step.judge and len(passed) > 1:
            await self._ask_judge(self._step.judge, passed, selection)
        elif len(passed) == 1:
            selection.winner = passed[0].step
            selection.reason = "it is the only distinct patch that passed"
        elif passed:
            selection.winner = min(passed, key=lambda each: each.lines).step
            selection.reason = f"it is the smallest of the {len(passed)} patches that passed"
        if self._chosen and self._chosen.winner != selection.winner:
            cause = Cause(f"{self._name} would now choose another try")
            raise shift_error(self._name, cause, self._run.request)
        for each in passed:
            if each.step == selection.winner:
                each.verdict = "won"
        return selection

    async def _ask_judge(
        self, judge: model.CallStep, passed: list[Try], selection: Selection
    ) -> None:
        run, frame = self._run, self._frame.under(self._name)
        forks = labelled([self._group.ended[each.step] for each in passed])
        forks = {run.overrides.label(fork.name) or label: fork for label, fork in forks.items()}
        prompt = ""  # a call that is only copied needs none
        if run.workspace.repository:
            write = partial(judge_prompt, run, self._step, frame, forks)
            prompt = await run.workspace.in_thread(write)
        call, seeing = judge_call(judge, [*forks]), frame.seeing(judging=prompt)
        # In a fork, since the worktree may hold the winner of the run that is being reused.
        group = ForkGroup(self._host, self._name, frame.limits, goes_on=False)
        await group.begin()
        outcome = await group.run(
            self._judge_name, lambda host, _: host.run_step(call, seeing), prepare=False
        )
        if outcome.error:
            raise outcome.error
        if outcome.unknown:
            raise Undecided(outcome.unknown)
        labels = {fork.name: label for label, fork in forks.items()}
        for each in passed:
            each.label = labels[each.step]
        winner = forks.get(outcome.output["winner"])
        selection.winner, selection.reason = (
            winner.name if winner else None,
            outcome.output["reason"],
        )
        calls = reversed(run.recorder.record.calls)
        selection.judge = next(call.agent for call in calls if call.step == self._judge_name)

    def _no_winner(self, selection: Selection, errors: list[RunError]) -> RunError:
        if selection.judge:
            cause = f"the judge would keep none of the patches: {one_line(selection.reason, 300)}"
            return RunError("exhausted", cause)
        unbegun = [e for e in errors if e.kind in _NEVER_BEGAN or e.status == "refused"]
        if len(unbegun) == sum(each.verdict != "skipped" for each in selection.tries) > 0:
            return unbegun[0]
        reasons = dict(zip((t.step for t in selection.tries if t.error), errors, strict=True))
        told = (_why_out(each, reasons.get(each.step)) for each in selection.tries)
        return RunError("exhausted", f"no try passed, so nothing changed: {listing(told, 4)}")

    async def _adopt(self, winner: Try, output: dict[str, object]) -> Outcome:
        fork, frame = self._group.ended[winner.step], self._frame.under(self._name)
        calls = self._run.recorder.record.calls
        was_checked = any(call.attempts for call in calls if call.workspace == fork.name)
        adopted = await adopt(self._host, fork, frame, was_checked=was_checked)
        if adopted.unknown:
            raise Undecided(adopted.unknown)
        return Outcome(output, adopted.error)


async def _require_usable_check(
    host: StepHost, checkout: ForkCheckout, check: Verification, entrant: Entrant, frame: Frame
) -> None:
    """Before a try is paid for, refuse a check that could give no verdict on it."""
    verifier = verifier_of(host.run, check, entrant.name, frame)
    if not host.run.overrides.is_test:
        await checkout.require_own_code(check.command, verifier.env, frame.limits)
    own = entrant.step.work.verification if isinstance(entrant.step, model.CallStep) else None
    if check.baseline and not (own and own.baseline and own.command == check.command):
        await verifier.baseline()


def _why_out(entry: Try, error: RunError | None) -> str:
    if error:
        return f"{entry.step} failed ({one_line(without_flags(error), 200)})"
    return f"{entry.step} {'changed nothing' if entry.verdict == 'unchanged' else 'was skipped'}"
