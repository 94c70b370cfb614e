"""The flags of `runs events`, `logs`, `patch`, `prompt` and `render`."""

from agister.cli.flags.finding import one_run
from agister.cli.parser import Group

_WITHIN = "only this step, and those inside it"


def add(runs: Group) -> None:
    events = runs.command("events", "print a run's events, or its state at one", "events:events")
    one_run(events)
    events.value("--after", "N", "only events after number N", type=int)
    events.value("--step", "NAME", _WITHIN)
    events.value("--limit", "N", "print only the first N", type=int)
    events.value("--at", "N", "print the run's state as it was at event N", type=int)
    logs = runs.command(
        "logs", "print the logs of commands, agents and verifications", "reading:logs"
    )
    patch = runs.command("patch", "print what a run changed, for git apply", "reading:patch")
    for command in (logs, patch):
        one_run(command)
        command.value("--step", "NAME", _WITHIN)
    prompt = runs.command("prompt", "print exactly what an agent was sent", "reading:prompt")
    one_run(prompt)
    prompt.value("step", "STEP", "the step's full name")
    prompt.value("--turn", "N", "this turn, in place of the first", type=int)
    render = runs.command("render", "make a council's deliverable, in any format", "render:render")
    one_run(render)
    render.many("--format", "FORMAT", "md (the default), txt, html, latex, json, pdf or docx")
    render.value("--to", "PATH", "write to this file or directory, in place of printing")
    render.value("--step", "NAME", "the council's step, if the run has several")
