"""Pages of events: bounded, complete, and safe to ask for again."""

import json
import tracemalloc
from pathlib import Path

import msgspec
import pytest

from agister.common.errors import AgisterError
from agister.record.log.pages import event_page

TOKEN = "ghp_" + "a1" * 18


def line(seq, step=None, **fields):
    header = {"seq": seq, "time": "t", "type": "FROM_THE_FUTURE", "step": step, "prev": None}
    return msgspec.json.encode(header | fields) + b"\n"


def log(folder, *lines):
    folder.mkdir(exist_ok=True)
    (folder / "events.jsonl").write_bytes(b"".join(lines))
    return folder


def pages(folder, **options):
    found = [event_page(folder, **options)]
    while found[-1].next_cursor:
        found.append(event_page(folder, cursor=found[-1].next_cursor, **options))
    return found


@pytest.mark.parametrize("max_bytes", [1024, 5000, 65_536])
def test_pages_hold_each_event_once_within_both_bounds(tmp_path, max_bytes):
    folder = log(tmp_path, *(line(n, "\0" * n, text="é\n" * (n * 37 % 900)) for n in range(1, 200)))
    found = pages(folder, max_bytes=max_bytes, limit=20)
    assert [event["seq"] for page in found for event in page.events] == list(range(1, 200))
    assert all(0 < len(page.events) <= 20 for page in found)
    assert max(len(msgspec.json.encode(page)) for page in found) <= max_bytes


def test_a_step_takes_in_those_inside_it_and_no_namesake(tmp_path):
    folder = log(tmp_path, *(line(n, s) for n, s in enumerate(("a", "ab", "a/1/b", None, "a"), 1)))
    assert [e["seq"] for e in event_page(folder, step="a", after=1).events] == [3, 5]


def test_a_huge_event_is_marked_and_never_held_whole(tmp_path):
    huge = line(2, "s", text="x" * 2**24)
    folder = log(tmp_path, line(1, text="y" * 32_600 + TOKEN, **{TOKEN: TOKEN}), huge, line(3))
    tracemalloc.start()
    first, second, third = event_page(folder).events
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23
    assert (first["truncated"], first["[REDACTED]"]) == (True, "[REDACTED]")
    assert (second["step"], second["truncated"], second["original_bytes"]) == ("s", True, len(huge))
    assert third == json.loads(line(3))


def test_a_torn_tail_ends_paging_until_the_line_is_whole(tmp_path):
    page = event_page(log(tmp_path, line(1), line(2)[:20]))
    assert (len(page.events), page.next_cursor, page.torn_tail) == (1, None, True)
    later = event_page(log(tmp_path, line(1), line(2)), cursor=page.resume_cursor)
    assert ([e["seq"] for e in later.events], later.torn_tail) == ([2], False)


def test_a_damaged_line_ends_paging_and_is_named(tmp_path):
    page = event_page(log(tmp_path, line(1), b"[]\n", line(3)))
    assert (len(page.events), page.next_cursor) == (1, None)
    assert f"damaged at byte {len(line(1))}" in page.problem


def test_the_cursors_of_the_release_still_work_and_are_still_issued():
    folder = Path(__file__).parents[1] / "fixtures/runs/20261225T141013Z-b12ce3"
    after_two, at_the_end = "103f-f0fba6695372", "7446-64d135b66456"  # as the release wrote them
    assert event_page(folder, limit=2).next_cursor == after_two
    rest = event_page(folder, cursor=after_two, limit=100)
    assert rest.events == event_page(folder, limit=100).events[2:]
    assert (rest.events[0]["seq"], rest.problem, rest.resume_cursor) == (3, None, at_the_end)
    end = event_page(folder, cursor=at_the_end)
    assert (end.events, end.problem, end.resume_cursor) == ([], None, at_the_end)


def test_a_cursor_goes_on_after_a_line_of_several_megabytes(tmp_path):
    folder = log(tmp_path, line(1), line(2, text="x" * 3 * 2**20), line(3))
    assert [[e["seq"] for e in page.events] for page in pages(folder, limit=1)] == [[1], [2], [3]]


def test_bad_cursors_bounds_and_linked_logs_are_refused(tmp_path):
    ours = log(tmp_path / "a", line(1, "a"), line(2))
    theirs = event_page(log(tmp_path / "b", line(1, "b"), line(2)), limit=1).next_cursor
    for cursor in (theirs, "", "5", "-1", "f" * 12 + "-" + "0" * 12):
        with pytest.raises(AgisterError, match="not one of this run's"):
            event_page(ours, cursor=cursor)
    for bound in ({"limit": 0}, {"limit": 101}, {"max_bytes": 10}, {"max_bytes": 65_537}):
        with pytest.raises(AgisterError, match="must be from"):
            event_page(ours, **bound)
    (tmp_path / "events.jsonl").symlink_to(ours / "events.jsonl")
    with pytest.raises(AgisterError, match="not a plain file"):
        event_page(tmp_path)
