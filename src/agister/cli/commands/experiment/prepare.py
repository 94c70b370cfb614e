"""`agister experiment prepare`."""

from agister.cli.output import print_report
from agister.cli.parser import Arguments, Parser
from agister.experiments.prepare.forecast import forecast
from agister.experiments.prepare.sealing import prepare
from agister.experiments.prepare.wording import forecast_lines


def add_arguments(parser: Parser) -> None:
    parser.value("name", "NAME", "the experiment", "experiment")
    parser.add_dir_and_json()


def run(args: Arguments) -> None:
    bundle, plan = prepare(args.name, args.home_dir, args.directory)
    report = forecast(bundle, plan, args.home_dir)
    print_report(report, forecast_lines(report), as_json=args.json)
