"""`agister runs lineage`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from agister.cli.options import add_exports_flag, add_run_and_json, run_of, store_of
from agister.cli.output import print_report
from agister.cli.parser import Arguments, Parser
from agister.common.text import one_line
from agister.record.costs import show_cost
from agister.reports.lineage import Lineage, Relative, lineage_of

_MAX_INDENT = 20  # levels of indentation


def add_arguments(parser: Parser) -> None:
    add_run_and_json(parser)
    add_exports_flag(parser)


def run(args: Arguments) -> None:
    lineage = lineage_of(store_of(args), run_of(args))
    print_report(lineage, _lines(lineage), as_json=args.json)


def _lines(lineage: Lineage) -> Iterator[str]:
    nodes = {node.run_id: node for node in lineage.nodes}
    yield _described(nodes[lineage.run_id])
    directions = {
        "Ancestors": ((edge.child, edge.parent, edge.kind) for edge in lineage.edges),
        "Descendants": ((edge.parent, edge.child, edge.kind) for edge in lineage.edges),
    }
    for title, edges in directions.items():
        tree = list(_tree(lineage.run_id, edges, nodes))
        yield from ("", title, *tree) if tree else ("", f"{title}: none")


def _tree(
    root: str, edges: Iterable[tuple[str, str, str]], nodes: dict[str, Relative]
) -> Iterator[str]:
    """Draw the runs that `edges` lead to. A chain of runs can be too long for recursion."""
    branches: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    for start, end, kind in edges:
        branches[start].setdefault(end, []).append(one_line(kind, 30))
    seen, stack = {root}, _stack_entries(branches[root], "")
    while stack:
        run_id, kinds, indent, is_last = stack.pop()
        is_new = run_id not in seen
        about = _described(nodes[run_id]) if is_new else f"{one_line(run_id)}  (shown above)"
        yield f"{indent}{'└─' if is_last else '├─'} {kinds}: {about}"
        if is_new:
            seen.add(run_id)
            deeper = indent + ("   " if is_last else "│  ")
            stack += _stack_entries(branches[run_id], deeper[: 3 * _MAX_INDENT])


def _stack_entries(branch: dict[str, list[str]], indent: str) -> list[tuple[str, str, str, bool]]:
    """Return a run's relatives in reverse, so that a stack gives them in order."""
    ends = enumerate(reversed(branch.items()))
    return [(run_id, ", ".join(kinds), indent, n == 0) for n, (run_id, kinds) in ends]


def _described(node: Relative) -> str:
    cost = node.cost and show_cost(node.cost)
    problem = node.problem and f"({node.problem})"
    parts = (node.run_id, node.workflow, node.status, cost, node.label, problem)
    return "  ".join(one_line(part, 300) for part in parts if part)
