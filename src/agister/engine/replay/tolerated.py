"""Which failures of a recorded run did not stop it, and so are not tried again by a resume."""

from collections.abc import Iterator

from agister.record.model import Record


def gone_past(record: Record) -> Iterator[str]:
    """Yield the steps whose failure did not stop the run."""
    yield from (state.step for state in record.steps if state.tolerated)
    # Without forks, `require: any` says so only when its last item ends. But nothing runs beside a
    # writer in one workspace, so work that was completed there after a failure, where one of the
    # two writes, shows it too.
    groups = (state for state in record.steps if state.kind in ("for_each", "parallel"))
    failed_groups = tuple(f"{state.step}/" for state in groups if state.status == "failed")
    any_after: set[str | None] = set()  # the workspaces in which a later step completed
    writer_after: set[str | None] = set()
    for call in reversed(record.calls):
        if call.status == "completed":
            any_after.add(call.workspace)
            if call.writes:
                writer_after.add(call.workspace)
        elif call.kind == "adopt" or call.step.startswith(failed_groups):
            continue
        elif call.workspace in (any_after if call.writes else writer_after):
            yield call.step
