"""A brief keeps what a commit's message says, and nothing to search for the commit by."""

from agister.experiments.mining.briefs import brief_of, task_name

CLEANED = {
    "Fix paging (#1234)": "Fix paging",
    "[PROJ-421] Fix paging (GH-9, !17)": "Fix paging",
    "bpo-4021: Fix paging": "Fix paging",
    "Fix paging\r\n\r\nIt broke in 3fa9c1e. Fixes #12, closes team/app#13.": (
        "Fix paging\n\nIt broke."
    ),
    "Fix paging, broken since 1234567": "Fix paging, broken",
    "Fix paging\n\nSee https://github.com/a/b/pull/7\n\nAs [the spec](https://w3.org/x) says.": (
        "Fix paging\n\nAs the spec says."
    ),
    "Fix paging\n\nWhy.\n\nCo-authored-by: A <a@b.c>\nChange-Id: I0a1b\nFixes: 3fa9c1e\n": (
        "Fix paging\n\nWhy."
    ),
    "Fix paging\n\nWhy.\nSigned-off-by: A\n(cherry picked from commit 3fa9c1e)\n\nX-Team: web": (
        "Fix paging\n\nWhy."
    ),
    f'Revert "Cache pages (PR 88)"\n\nThis reverts commit {"a1" * 20}.': 'Revert "Cache pages"',
    "#12": "",
    f"Undo {', '.join(['#7'] * 60)} and v2-14-g3fa9c1e for ed25519": "Undo and v2 for ed25519",
}
UNCHANGED = (
    "Use SHA-256 and UTF-16 for 1000000 defaced rows in C#7",
    "parser: accept http://example.com/a?b and &#39;\n\n    indented(code)\n\nNote: keep f()",
)


def test_search_keys_go_and_all_else_stays():
    for message, brief in (CLEANED | {text: text for text in UNCHANGED}).items():
        assert brief_of(message, is_commit="1234567".__eq__) == brief


def test_names_are_plain_short_and_unique():
    assert task_name("Don't lose a row!\n\nWhy.", []) == "dont-lose-a-row"
    assert task_name("Fix", ["fix", "fix-2"]) == "fix-3"
    assert task_name("ページを直す", ["task"]) == "task-2"
    assert task_name("404 " + "word " * 20, []) == "task-404" + "-word" * 7
