"""`agister experiment run`."""

import asyncio

import msgspec

from agister.cli.commands.goals.work import check_work_flags, flags_to_repeat
from agister.cli.output import print_json, print_lines, print_note
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command_here
from agister.common.exit_codes import EXIT_CODES
from agister.common.text import count
from agister.experiments.bundle import Bundle
from agister.experiments.model import ExperimentPlan
from agister.experiments.running.model import Summary
from agister.record.costs import show_cost


def add_arguments(parser: Parser) -> None:
    parser.value("name", "NAME", "the experiment", completes="experiment")
    parser.value("--parallel", "N", "make N attempts at once (default: 1)", type=int, default=1)
    about = "start no turn once this command has spent this much"
    parser.value("--max-cost", "USD", about, type=float)
    parser.many("--variant", "NAME", "run only this variant; repeat for more")
    parser.value("--plan-sha256", "DIGEST", "refuse unless the plan has this digest")
    parser.flag("--quiet", "-q", help="print no progress; warnings and errors still show")
    parser.add_dir_and_json()


def run(args: Arguments) -> int:
    from agister.experiments.comparison.build import compare
    from agister.experiments.comparison.formats import as_text
    from agister.experiments.prepare.sealing import current_plan
    from agister.experiments.running.progress import Progress

    check_work_flags(args)
    home, digest, summary = args.home_dir, args.plan_sha256, Summary()
    warn = Progress(None if args.quiet else print_note, summary).warn
    bundle, plan = current_plan(args.name, home, args.directory, digest, warn=warn)
    asyncio.run(_run_until_signalled(bundle, plan, summary, args))
    if bundle.plan().digest != plan.digest:
        warn(f"{args.name} was prepared anew while it ran, and this is about the earlier plan")
    comparison = compare(bundle, plan)
    if args.quiet:
        for warning in summary.warnings:
            print_note(f"warning: {warning}")
    else:
        ended, spent = count(summary.finished, "attempt"), show_cost(summary.spent)
        print_note(f"this command ended {ended} ({spent}); the bundle is {bundle.folder}")
    if args.json:
        own = {"bundle": str(bundle.folder), "invocation": summary}
        print_json(msgspec.to_builtins(comparison) | own)
    else:
        print_lines([as_text(comparison)])
    return _conclude(summary, args)


async def _run_until_signalled(
    bundle: Bundle, plan: ExperimentPlan, summary: Summary, args: Arguments
) -> None:
    from agister.common.processes.signals import cancel_at_stop_signal
    from agister.engine.launcher import InProcess
    from agister.experiments.running.experiment import run_experiment

    task = asyncio.ensure_future(
        run_experiment(
            bundle,
            plan,
            InProcess(args.home_dir),
            home=args.home_dir,
            parallel=args.parallel,
            max_cost_usd=args.max_cost,
            variants=args.variant,
            observer=None if args.quiet else print_note,
            summary=summary,
        )
    )
    cancel_at_stop_signal(task, lambda _: print_note("stopping the attempts that are under way"))
    try:
        await task
    except asyncio.CancelledError:
        summary.stopped = "interrupted"


def _conclude(summary: Summary, args: Arguments) -> int:
    if summary.complete and summary.stopped != "interrupted":
        return 0
    chosen = [word for name in args.variant for word in ("--variant", name)]
    again = agister_command_here("experiment", "run", args.name, *chosen, *flags_to_repeat(args))
    if summary.stopped in (None, "faults") and summary.faults:
        why = "faults have stopped it" if summary.unfinished else "faults remain"
        print_note(f"{why}; mend their cause, and `{again}` tries those again")
        return EXIT_CODES["failed"]
    why = "a cost limit is reached" if summary.stopped == "budget" else "interrupted"
    print_note(f"{why}; `{again}` goes on from here")
    return EXIT_CODES["interrupted"]
