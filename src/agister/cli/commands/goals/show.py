"""`agister goals show`."""

from collections.abc import Iterator
from pathlib import Path

from agister.cli.options import add_goal_and_json
from agister.cli.output import command_line, print_bytes, print_note, print_report, table
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command_in
from agister.common.errors import AgisterError
from agister.common.jsonvalues import as_text
from agister.common.text import count, listing, one_line
from agister.delivery.goals.model import PinnedIssue, Round, Verdict
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.view import (
    Standing,
    acceptance_in_words,
    are_of_another_commit,
    ask_in_words,
    is_earlier,
    is_open_to_decision,
    kind_of,
    open_approval,
    refused_in_words,
    view_of,
)
from agister.record.costs import show_cost

_MAX_LINES = 12  # of one text; --json has all of it


def add_arguments(parser: Parser) -> None:
    add_goal_and_json(parser)
    parser.flag("--diff", help="print the goal's changes as a patch, in place of its rounds")


def run(args: Arguments) -> None:
    if args.diff and args.json:
        raise AgisterError("--diff prints a patch, which is not JSON; leave out --diff or --json")
    goals = GoalStore(args.home_dir)
    goal = view_of(goals, goals.find(args.goal))
    if args.diff:
        from agister.delivery.goals.git.worktree import diff_of

        if patch := goal.candidate and diff_of(goal):
            print_bytes(patch)
        else:
            print_note(f"goal {goal.goal_id} has no committed change in its last round")
    else:
        print_report(goal, _lines(goal, goals.home), as_json=args.json)


def _lines(goal: Standing, home: Path) -> Iterator[str]:
    fault, params = goal.error, goal.params | goal.binding_params
    facts = {
        "status": goal.status + (f", waits for {goal.waits_for}" if goal.waits_for else ""),
        "error": fault and f"{fault.kind}, in {fault.status}: {one_line(fault.message, 1000)}",
        "accepted": acceptance_in_words(goal),
        **({refused_in_words(no): one_line(no.message, 1000)} if (no := goal.refusal) else {}),
        "branch": f"{goal.branch}, for {goal.target} in {goal.directory}",
        "issue": goal.issue and _issue(goal.issue),
        **_published(goal),
        "workflow": goal.workflow,
        **{f"param {name}": one_line(as_text(value)) for name, value in params.items()},
        "follow-up of": goal.follow_up_of,
        "worktree": goal.worktree,
        "kept": goal.kept,
        "after": ", ".join(goal.after),
        "merged" if goal.merged else "candidate": goal.merged or goal.candidate,
        "cost": show_cost(goal.cost, bool(goal.spending_runs)),
    }
    yield f"Goal {goal.goal_id}: {goal.title}"
    yield from table(([name, value] for name, value in facts.items() if value), "  ")
    for round in goal.rounds:
        yield from _round(round, goal)
    if commands := _next(goal, home):
        yield "\nNext"
        yield from (f"  {command}" for command in commands)


def _published(goal: Standing) -> dict[str, str | None]:
    if (publication := goal.publication) is None:
        return {}
    pushed, left_out = publication.commit, publication.comments_left_out
    rounds = f"{publication.rounds_spent} of {publication.max_rounds} spent"
    return {
        "pushed": pushed and f"{pushed}, to {publication.remote}",
        "pull request": publication.url and f"{publication.url} ({publication.state})",
        "checks": _checks(goal),
        "sync rounds": rounds,
        "left out": f"{count(left_out, 'comment')}, hidden or not trusted" if left_out else None,
    }


def _checks(goal: Standing) -> str | None:
    if (seen := goal.checks) is None:
        return None
    found = listing([f"{one_line(each.name)} {each.state}" for each in seen.checks]) or "none"
    other = ", which is not the candidate" if are_of_another_commit(seen, goal) else ""
    return f"{found}; seen at {seen.time[:19]}Z on {seen.commit[:10]}{other}"


def _issue(issue: PinnedIssue) -> str:
    author = issue.author if issue.is_author_trusted else f"{issue.author} (not trusted)"
    comments = f"{count(issue.comments_used, 'comment')} used, {issue.comments_left_out} left out"
    return f"{issue.url}, by {author}; {comments}"


def _round(round: Round, goal: Standing) -> Iterator[str]:
    yield f"\nRound {round.number} ({kind_of(round)})"
    yield from _quoted(round.request, "  > ")
    if round.checklist:
        yield "  Checklist"
    for item in round.checklist:
        yield f"    {item.outcome or 'open':7}  {one_line(item.text)} ({item.id})"
        yield from _quoted(item.evidence or "", " " * 13)
    if round.verdicts:
        yield "  Verdicts"
    for verdict in round.verdicts:
        yield from _verdict(verdict, goal)
    for each in round.invocations:
        if each.edited:
            yield f"  {each.skill} edited {one_line(listing(each.edited))}"
    yield from (f"  {ask_in_words(ask)}" for ask in round.asks)
    if round.invocations:
        yield "  Runs"
    runs = (
        [
            each.skill or each.on,
            each.agent or "-",
            show_cost(each.cost, goal.is_spending_on(each)),
            " ".join(each.runs),
        ]
        for each in round.invocations
    )
    yield from table(runs, "    ")


def _verdict(verdict: Verdict, goal: Standing) -> Iterator[str]:
    commit = f" on {verdict.commit[:10]}" if verdict.commit else ""
    earlier = " (an earlier commit)" if is_earlier(verdict, goal) else ""
    yield f"    {'passed' if verdict.passed else 'failed':7}  {verdict.source}{commit}{earlier}"
    yield from _quoted(verdict.summary, " " * 13)
    for finding in verdict.findings:
        place = f" ({finding.place})" if finding.file else ""
        yield f"{' ' * 13}finding: {one_line(finding.title)}{place}"
        yield from _quoted(finding.evidence, " " * 15)


def _quoted(text: str, margin: str) -> Iterator[str]:
    lines = text.strip().splitlines()
    yield from (f"{margin}{line}".rstrip() for line in lines[:_MAX_LINES])
    if lines[_MAX_LINES:]:
        yield f"{margin}... and {count(len(lines) - _MAX_LINES, 'more line')}; see --json"


def _next(goal: Standing, home: Path) -> list[str]:
    name = goal.goal_id
    commands: list[tuple[str, ...]] = []
    if is_open_to_decision(goal) and goal.publication:
        verb = "retry" if goal.paused else "sync"
        commands += [("goals", "show", name, "--diff"), ("goals", verb, name)]
    elif is_open_to_decision(goal) and goal.candidate:
        commands += [
            ("goals", "show", name, "--diff"),
            *([("goals", "publish", name)] if goal.base_remote else []),
            ("goals", "accept", name, "--commit", goal.candidate),
            ("goals", "decline", name, "--reason", "what should change"),
        ]
    elif asking := open_approval(GoalStore(home), goal):
        run_id, approval = asking
        if approval.tool:  # this shows the call, and the commands that answer it
            commands.append(("runs", "next", run_id))
        else:
            commands.append(("runs", "show", run_id))
            commands.append(("runs", "approve", run_id, "--step", approval.step))
    elif goal.status == "failed" or goal.paused:
        if goal.error and goal.error.run_id:
            commands.append(("runs", "show", goal.error.run_id))
        commands.append(("goals", "retry", name))
    elif goal.waits_for == "a worker" and goal.publication:
        commands.append(("goals", "sync", name))
    elif goal.waits_for == "a worker":
        return [agister_command_in(goal.directory, "goals", "work")]
    return [command_line(home, *words) for words in commands]
