"""The flags of `runs diff`, `lineage` and `stats`."""

from agister.cli.flags.finding import WHICH, exports_flag, filter_flags, one_run
from agister.cli.parser import Group


def add(runs: Group) -> None:
    diff = runs.command("diff", "compare two runs, from the step where they part", "diff:diff")
    diff.value("a", "A", WHICH, "run")
    diff.value("b", "B", "the run to compare it with", "run")
    exports_flag(diff)
    diff.flag("--json", help="print JSON")
    lineage = runs.command("lineage", "show a run's ancestors and descendants", "lineage:lineage")
    one_run(lineage)
    exports_flag(lineage)
    stats = runs.command("stats", "sum up cost, time, pass rate and repairs", "stats:stats")
    about = "group by workflow (the default), step, agent, prompt or day; repeat to combine"
    stats.many("--by", "WHAT", about)
    filter_flags(stats)
    stats.flag("--json", help="print JSON")
