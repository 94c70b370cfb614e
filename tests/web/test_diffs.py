"""Diffs on the pages and in the API, their findings, and a decline with comments."""

import pytest

from agister.web.diffs import colours
from agister.web.diffs.view import diff_view
from support.box import write
from support.control import WRITER, command, workflow
from support.delivery.goals import shell_goals
from support.web.api_runs import fault
from support.web.diffs import NEW, OLD, files_in, findings_at, goal_on_prices, rows_in
from support.web.goals_in_review import SECRET
from support.web.server import serving

pytestmark = pytest.mark.slow

BODY = "".join(f"line {n}\n" for n in range(20))
BEFORE = {
    "größe.py": OLD,
    "old b/name.txt": BODY,
    "gone.sql": "-- a comment\n",
    "run.sh": "true\n",
    "dos.txt": b"a\r\nb\r\n",
    "mixed.txt": "a\n",
    "link": "a file\n",
}
EDIT = rf"""
sed -i 's/+ 1/+ 2/' größe.py
mv 'old b/name.txt' 'new "é".txt'; sed -i 's/line 0/first/' 'new "é".txt'
rm gone.sql link; ln -s run.sh link; chmod +x run.sh; : > 'x b/empty'
printf 'a\r\nc\r\n' > dos.txt; printf 'a\r\n' > mixed.txt; printf '\0\1' > image.bin
printf '++ b/other\ndiff --git a/x b/x\n@@ -1 +9 @@\na\fb\342\200\256c\342\200\213' > odd.txt
seq 60000 > a-huge.txt; seq 5000 > a.lock
printf -- '-----BEGIN PRIVATE KEY-----\nMIIEvQIBADAN\nBgkqhkiG9w0B\n' > key.pem
printf -- '-----END PRIVATE KEY-----\nafter {SECRET}\n' >> key.pem
""".replace("\nsed", "\nmkdir 'x b'\nsed", 1)


def test_every_kind_of_change_is_shown_alike_for_a_run_and_a_goal(box):
    box.commit(BEFORE)
    box.program("edit", EDIT)
    settings = {
        "noprefix": "true",
        "context": "0",
        "suppressBlankEmpty": "true",
        "renames": "false",
    }
    for name, value in {**settings, "external": "false", "mnemonicPrefix": "true"}.items():
        box.git("config", f"diff.{name}", value)
    box.git("config", "color.ui", "always")
    shell_goals(box, "edit; echo '*.py -diff' > .gitattributes")
    goal_id = box.cli("goals", "add", "Edit").out.strip()
    box.cli("goals", "work")
    assert "+++ b/größe.py" in box.cli("goals", "show", goal_id, "--diff").out
    workflow(box, command("edit", "edit", **WRITER))
    run = box.run()
    with serving(box) as server:
        pages = [server.pages.get(path).text for path in (f"/goals/{goal_id}", f"/runs/{run.id}")]
        answer = server.api.get(f"/goals/{goal_id}/diff")
        whole = server.pages.get(f"/goals/{goal_id}/diff").text
    for text in (*pages, answer.text, whole):
        assert SECRET not in text
        assert "MIIEvQ" not in text
    assert "+60000\n" in whole
    listed = {file["path"]: file for file in answer.json()["files"]}
    assert listed['new "é".txt']["old_path"] == "old b/name.txt"
    assert listed["gone.sql"]["hunks"] == "@@ -1 +0,0 @@\n--- a comment\n"
    assert (listed["a-huge.txt"]["added"], listed["image.bin"]["binary"]) == (60000, True)

    for page in pages:
        files = files_in(page)
        assert len(page) < 1_000_000
        assert rows_in(files["größe.py"])[0] == (3, 3, " ")
        assert rows_in(files["größe.py"])[-1] == (0, 6, "+    return sum(prices) + 2")
        assert '<span class="tk">return</span>' in files["größe.py"]
        assert rows_in(files["gone.sql"]) == [(1, 0, "--- a comment")]
        assert rows_in(files["dos.txt"]) == [(1, 1, " a"), (2, 0, "-b"), (0, 2, "+c")]
        assert rows_in(files["mixed.txt"]) == [(1, 0, "-a"), (0, 1, "+aCR")]
        assert [text for *_, text in rows_in(files["odd.txt"])] == [
            *("+++ b/other", "+diff --git a/x b/x", "+@@ -1 +9 @@"),
            "+aU+000CbU+202EcU+200B",
        ]
        assert rows_in(files["key.pem"])[-1][1] == 5
        for name, words in {
            "gone.sql": ">deleted<",
            "run.sh": "mode 100644 → 100755",
            "link": "symbolic link",
            "x b/empty": ">empty<",
            "image.bin": ">binary<",
            "dos.txt": ">CRLF<",
            "odd.txt": "No newline at end of file",
            "a-huge.txt": "more lines left out",
            "a.lock": ">generated<",
        }.items():
            assert words in files[name]
        folded = {name for name, shown in files.items() if not shown.startswith(" open")}
        assert folded == {"a-huge.txt", "a.lock"}
    assert "old b/name.txt → new &quot;é&quot;.txt" in pages[0]


def test_colours_are_found_once_and_odd_code_is_left_plain(monkeypatch):
    def added(name, lines):
        head = f"diff --git a/{name} b/{name}\n@@ -0,0 +1,{len(lines)} @@\n"
        return head + "".join(f"+{line}\n" for line in lines)

    # Java's lexer takes quadratic time over comments that never end: far over its limit here.
    text = added("Odd.java", ["/* " * 600] * 90) + added("a.py", ["import os"])
    odd, plain = diff_view(text, "key").files
    assert '<span class="tk">import</span>' in plain.rows[1].html
    assert len(odd.rows) == 91
    assert 'class="t' not in odd.rows[1].html
    monkeypatch.setattr(colours, "run_child", lambda *_, **__: pytest.fail("coloured again"))
    assert diff_view(text, "key").files == [odd, plain]


def test_a_verdicts_findings_stand_at_the_lines_of_its_own_commit_only(box):
    def raised(*places):
        findings = [{"title": t, "file": f, "line": n, "evidence": "Seen."} for t, f, n in places]
        return {"summary": "Not yet.", "verdict": "fail", "findings": findings}

    again = ("Again", "größe.py", 7.0)
    others = [("Spelt", "b/größe.py:5", None), ("Far", "größe.py", 900), ("Other", "x.py", 0)]
    first = {"answer": raised(("Earlier", "größe.py", 6), again), "when": ["in round 1 of goal"]}
    goal_id = goal_on_prices(box, [first, {"answer": raised(again, *others)}])
    with serving(box) as server:
        changes = server.pages.get(f"/goals/{goal_id}").text.partition('id="changes"')[2]
        assert findings_at(files_in(changes)["größe.py"]) == {"Far": 0, "Spelt": 5, "Again": 7}
        assert findings_at(changes.partition("<details")[0]) == {"Other": 0}
        assert "Again (größe.py:7)" in box.cli("goals", "show", goal_id).out

        server.api.post(f"/goals/{goal_id}/retry")
        page = server.pages.get(f"/goals/{goal_id}").text
        assert "from round 2" in page
        assert findings_at(files_in(page)["größe.py"])["Again"] == 7
        assert server.api.get(f"/goals/{goal_id}/diff").json()["is_candidate"] is False


def test_a_reviews_findings_stand_on_the_diff_that_it_read(box):
    box.commit({"größe.py": OLD})
    box.files({"größe.py": NEW})
    item = {"title": "Rounds", "severity": "major", "file": "./größe.py", "line": 6}
    write(box.notes, {"answer.json": {"verdict": "revise", "items": [item]}})
    box.agent("judge", 'cat "$NOTES/answer.json"')
    judge = {"node": "judge", "ask": "Judge.", "agent": "judge", "output": {"schema": "any"}}
    edit = command("edit", "sed -i '1i #' größe.py", **WRITER)
    values = {"values": {"diff": {"source": "git.diff", "base": "HEAD"}}}
    box.settings({"schemas/any.json": {"type": "object"}})
    workflow(box, judge, edit, input=values, output="${steps.judge.output}")
    before = box.run("--allow-dirty")
    workflow(box, edit, judge, input=values)
    after = box.run("--allow-dirty")
    with serving(box) as server:
        page = server.pages.get(f"/runs/{before.id}").text
        reviewed, _, made = page.partition('id="reviewed-"')[2].partition('id="changes-"')
        assert findings_at(files_in(reviewed)["größe.py"]) == {"Rounds": 6}
        assert not findings_at(files_in(made)["größe.py"])
        assert "at-line" not in server.pages.get(f"/runs/{after.id}").text


def test_a_decline_takes_comments_only_on_lines_of_the_commit_that_was_seen(box):
    goal_id = goal_on_prices(box)
    with serving(box) as server:
        commit = server.api.get(f"/goals/{goal_id}/diff").json()["commit"]

        def decline(*comments, **fields):
            body = {"reason": "", "commit": commit, "comments": comments, **fields}
            return server.api.post(f"/goals/{goal_id}/decline", json=body)

        added = {"file": "größe.py", "line": 6, "body": "Use Decimal."}
        assert fault(decline()) == (422, "reason")
        assert fault(decline(added, commit=None)) == (422, "commit")
        assert fault(decline(added, commit="0" * 40)) == (409, "commit")
        assert fault(decline(reason="No.", commit="0" * 40)) == (409, "commit")
        for wrong in ({"line": 1}, {"file": "x.py"}, {"body": " "}):
            assert fault(decline(added | wrong)) == (422, "comments")
        removed = added | {"side": "old", "body": "Why?"}
        goal = decline(added, removed, added | {"line": 3}, reason="Close.").json()
        assert decline(added).status_code == 409
    assert goal["rounds"][-1]["request"] == (
        f"Close.\n\nComments on the diff of commit {commit[:12]}:\n\n"
        'größe.py, line 6 (added):\n```text\n    return round(sum(prices), 2)  # "cents"\n```\n'
        "Use Decimal.\n\n"
        "größe.py, line 6 of the file as it was (removed):\n"
        "```text\n    return sum(prices) + 1\n```\nWhy?\n\n"
        "größe.py, line 3 (unchanged):\n(an empty line)\nUse Decimal."
    )


def test_a_comment_quotes_its_own_line_where_names_are_not_utf_8(box):
    shell_goals(box, r"""printf 'caf\350' > "$(printf 'a\350')"; echo b > "$(printf 'a\351')" """)
    goal_id = box.cli("goals", "add", "Write two files").out.strip()
    box.cli("goals", "work")
    with serving(box) as server:
        assert list(files_in(server.pages.get(f"/goals/{goal_id}").text)) == [r"a\xe8", r"a\xe9"]
        body = {
            "reason": "",
            "commit": server.api.get(f"/goals/{goal_id}/diff").json()["commit"],
            "comments": [{"file": r"a\xe8", "line": 1, "body": "Why?"}],
        }
        goal = server.api.post(f"/goals/{goal_id}/decline", json=body).json()
    assert goal["rounds"][-1]["request"].endswith("```text\ncaf\\xe8\n```\nWhy?")
