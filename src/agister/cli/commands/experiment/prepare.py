"""`agister experiment prepare`."""

import msgspec

from agister.cli.output import print_json, print_lines, print_note
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command_here


def add_arguments(parser: Parser) -> None:
    parser.value("name", "NAME", "the experiment", "experiment")
    parser.add_dir_and_json()


def run(args: Arguments) -> None:
    from agister.experiments.prepare.forecast import forecast
    from agister.experiments.prepare.sandbox import sandbox_forecast
    from agister.experiments.prepare.sealing import prepare
    from agister.experiments.prepare.wording import forecast_lines, sandbox_lines

    home, warnings = args.home_dir, list[str]()
    bundle, plan = prepare(args.name, home, args.directory, warnings.append)
    report, sandbox = forecast(bundle, plan, home), sandbox_forecast(bundle, plan, home)
    for warning in warnings:
        print_note(f"warning: {warning}")
    if args.json:
        print_json(msgspec.to_builtins(report) | {"sandbox": sandbox, "warnings": warnings})
        return
    heading = [f"Plan {plan.digest}", f"Bundle {bundle.folder}"]
    print_lines([*heading, *forecast_lines(report), *sandbox_lines(sandbox)])
    if report.runs:
        print_note(f"next: {agister_command_here('experiment', 'run', args.name)}")
