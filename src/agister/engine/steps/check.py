"""A verification as a step of its own: `uses: verify:<name>`, or a `best_of`'s check of a try."""

from agister.engine.agent.verification import Verifier
from agister.engine.context import RunContext
from agister.engine.limits import Limits
from agister.engine.replay.keys import command_key
from agister.engine.steps.call import render_env
from agister.engine.steps.host import StepHost
from agister.engine.steps.recorded_step import RecordedStep
from agister.engine.steps.scope import Frame, Outcome
from agister.plan import model
from agister.plan.sandbox.rules import rules_of
from agister.record.model import Binding
from agister.settings.formats.process import Verification


def verifier_of(run: RunContext, check: Verification, name: str, frame: Frame) -> Verifier:
    env = render_env(check.env, frame.names)
    run.recorder.learn_secrets(env)
    return Verifier(
        request=run.request,
        history=run.history,
        recorder=run.recorder,
        workspace=run.workspace,
        programs=run.programs,
        overrides=run.overrides,
        name=name,
        limits=frame.limits,
        verification=check,
        env=env,
        no_output=check.no_output,
        head=run.workspace.head,
        before=run.workspace.initial or "",
    )


async def check_try(host: StepHost, check: Verification, frame: Frame) -> Outcome:
    """Run the check as the command `_verify` of `frame`."""
    return await host.run_step(model.check_step(check, node=model.VERIFY), frame)


class CheckRunner(RecordedStep):
    def __init__(
        self, run: RunContext, step: model.CommandStep, name: str, frame: Frame, check: Verification
    ) -> None:
        super().__init__(run, step, name, frame)
        self._command, self._check = step, check

    def prepare(self) -> dict[str, str]:
        env = render_env(self._check.env, self.frame.names)
        return command_key(self._command, env, "", self.run.workspace, self.before)

    def announce(self) -> None:
        command = self.run.recorder.redactor.redact_all(self._check.command)
        self.emit_started(Binding(sandbox=rules_of(self._command.sandbox)), None, [], command)

    async def work(self, outer: Limits) -> None:
        self.run.progress.any_program_ran = True
        await verifier_of(self.run, self._check, self.name, self.frame).repair_after(1)
