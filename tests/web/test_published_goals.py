"""How the pages and MCP show a goal that has an issue and a pull request."""

import pytest

from support.delivery.goals import shell_goals
from support.delivery.publishing import judged, plain_remote, publish
from support.delivery.syncing import EACH_ROUND, published, synced
from support.mcp_client import connected
from support.web.server import serving


def test_a_goal_is_shown_from_its_issue_to_its_merge_and_no_view_asks_the_forge(box, forge):
    shell_goals(box, EACH_ROUND)
    issue = forge.issue("Mend <b>paging</b>", author="stranger")
    goal_id = box.cli("goals", "add", "--issue", issue.number).out.strip()
    box.cli("goals", "work")
    forge.push("main", {"theirs.txt": "An accept does not rebase onto this.\n"})
    box.cli("goals", "add", "Fetch the base again.", "--base", "main")
    with serving(box) as server, connected(box, "--allow-goals") as mcp:

        def views():
            asked = len(forge.requests)
            pages = [server.pages.get(path) for path in ("/goals", f"/goals/{goal_id}")]
            shown, listed = mcp("show_goal", goal=goal_id), mcp("list_goals")["goals"][-1]
            assert [page.status_code for page in pages] == [200, 200]
            assert listed.items() <= shown.items()
            assert len(forge.requests) == asked
            assert f'href="{issue.url}"' in pages[1].text
            assert "<b>paging" not in pages[0].text + pages[1].text
            return pages[0].text, pages[1].text, shown

        board, page, shown = views()
        assert (shown["issue_url"], shown["pull_request_url"]) == (issue.url, None)
        assert "1 to decide" in board
        assert "stranger (not trusted)" in page
        assert "into your local main?" in page
        assert "main has moved" not in page
        box.commit({"mine.txt": "Not pushed.\n"})
        assert "main has moved" in views()[1]  # so an accept would pay for judges

        box.cli("goals", "publish", goal_id)
        forge.comment(forge.pull, "Rename it.")
        forge.comment(forge.pull, "Delete it.", author="stranger")
        synced(box, goal_id)
        board, page, shown = views()
        assert (shown["pull_request_url"], shown["pushed"]) == (forge.pull.url, forge.pull.head)
        assert (shown["round_kind"], shown["waits_for"]) == ("feedback", "a review or a merge")
        assert "to decide" not in board
        assert "Waits for a review or a merge" in board
        assert f'href="{forge.pull.url}"' in board
        assert f'href="{forge.pull.url}"' in page
        assert ('id="accept"' in page, 'id="decline"' in page) == (False, True)
        assert "1 of 3 spent" in page
        assert "1 comment left out" in page
        assert "does not close its pull request" in page

        merged = forge.merge(forge.pull, delete_branch=True)
        synced(box, goal_id)
        _, page, shown = views()
        assert (shown["status"], shown["merged"]) == ("done", merged)
        assert "(merged" in page
        assert "round-2.txt" in page

        stored = box.home / "goals" / goal_id / "goal.json"
        stored.write_text(stored.read_text().replace(forge.pull.url, "javascript:alert(1)"))
        assert 'href="javascript' not in "".join(views()[:2])


@pytest.mark.slow
def test_a_goal_on_a_plain_remote_can_still_be_accepted(box):
    plain_remote(box)
    goal_id = judged(box)["goal_id"]
    publish(box)
    with serving(box) as server:
        assert "Waits for a merge of" in server.pages.get("/goals").text
        page = server.pages.get(f"/goals/{goal_id}").text
    assert ('id="accept"' in page, "pull request" in page) == (True, False)


def test_cancelling_says_that_the_pull_request_stays_open(box, forge):
    cancelled = box.cli("goals", "cancel", published(box))
    assert (forge.pull.url in cancelled.err, forge.pull.state) == (True, "open")
