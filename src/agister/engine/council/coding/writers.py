"""Call the writers that are ready together: side by side in forks if that works, else in turn."""

from collections.abc import Sequence
from functools import partial

from agister.engine.council.coding.fork_check import why_no_forks
from agister.engine.council.coding.forks import CallWriter, ForkedWave
from agister.engine.council.coding.sandbox import OFF, in_sandbox, why_no_sandbox
from agister.engine.council.member_tasks import Members, MemberTask
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Outcome


class Writers:
    def __init__(self, members: Members) -> None:
        self._members, self._run = members, members.run
        self._has_sandbox: bool | None = None  # like the next, found out when it is first needed
        self._has_forks: bool | None = None

    async def call(self, jobs: Sequence[MemberTask], call: CallWriter) -> list[Outcome]:
        """Return the outcomes in the order of `jobs`, or raise what stops the council."""
        if self._members.council.procedure > 1 and not self._run.overrides.is_test:
            jobs = [await self._confined(job) for job in jobs]
            call = partial(self._call_explaining, call)
            if await self._may_fork(jobs):
                return await ForkedWave(self._members, jobs, call).run()
        return [await call(job, self._members.host) for job in jobs]

    async def _confined(self, job: MemberTask) -> MemberTask:
        if not self._members.step.tries_sandbox or job.seat.calls[job.task].sandbox:
            return job
        if self._has_sandbox is None:
            why = await why_no_sandbox(self._run, self._members.limits)
            self._has_sandbox = why is None
            if why:
                warning = f"the writers' shell runs without a sandbox: {why}"
                self._run.recorder.warn_once(f"{warning}. {OFF} says that this is meant")
        if not self._has_sandbox:
            return job
        if job.seat.sandboxed is None:
            agent = job.seat.calls[job.task].binding.profile.name
            warning = f"agent {agent} writes without a sandbox, as what it needs there is not known"
            fix = f"give the council a `sandbox` with that; {OFF} says that this is meant"
            self._run.recorder.warn_once(f"{warning}; {fix}")
            return job
        return job._replace(seat=in_sandbox(job.seat))

    async def _call_explaining(self, call: CallWriter, job: MemberTask, host: StepHost) -> Outcome:
        outcome = await call(job, host)
        is_confined = self._has_sandbox and job.seat.sandboxed
        if is_confined and outcome.error and outcome.error.kind in ("auth", "provider"):
            cause = "the writers are in a sandbox, which hides a keyring and a login's helper"
            self._run.recorder.warn_once(f"{cause}; {OFF} turns it off")
        return outcome

    async def _may_fork(self, jobs: Sequence[MemberTask]) -> bool:
        members, history = self._members, self._run.history
        tries = [history.last_try(members.name_of(job), "call") for job in jobs]
        if any(tried and tried.call.workspace == self._run.workspace.name for tried in tries):
            return False  # a resume goes on where the work is
        if any(history.fork(f"{members.council.step}/{job.path}") for job in jobs):
            return True
        if len(jobs) < 2 or members.council.guardrails.max_parallel_agents < 2:
            return False
        if self._has_forks is None:
            why = await why_no_forks(members, jobs[0])
            self._has_forks = why is None
            if why:
                self._run.recorder.warn(f"the writers take turns, as {why}", members.council.step)
        return self._has_forks
