"""One home with something on every page of the web app."""

from contextlib import contextmanager

from support.capacity import launch
from support.control import command, workflow
from support.councils import claims, seat
from support.delivery.goals import PASS, fail, in_round
from support.results import bundle_with
from support.waiting_calls import asking
from support.web.api_runs import ending_runs
from support.web.diffs import goal_on_prices
from support.web.event_streams import GATE
from support.web.server import serving
from support.web.tries import every_verdict
from support.web.workflows import install_flows

LONG = "tests/orders/test_export.py::test_the_export_of_orders_is_tried_ORDERS_EXPORT_MAX_RETRIES"
ASKED = {"name": "Ask the council", "topic": "Is {{what}} enough?", "council_id": "c"}
SAID = {"name": "Greet someone", "workflow": "say", "text": {"words": "Hello, {{who}}"}}


@contextmanager
def every_page(box):
    """Yield a server, and a path with a text that shows there for each state of its pages."""
    finding = fail("It rounds too early", when=[in_round(1)])
    finding["answer"]["findings"][0] |= {"file": "größe.py", "line": 6}
    in_review = goal_on_prices(box, [finding, finding | {"when": [LONG]}, PASS])
    stuck = box.cli("goals", "add", f"Mend {LONG}").out.strip()
    box.cli("goals", "work", code=1)
    box.cli("goals", "add", "Keep the cents")
    box.commit({"cron.txt": f"Cron runs {LONG}"})
    claim = claims(f"Cron would do for {LONG}", sources=["https://example.test/cron"])
    quoted = [{"file": "cron.txt", "quotation": f"{who} runs {LONG}"} for who in ("Cron", "No one")]
    claim["answer"]["claims"][0]["citations"] = quoted
    seat(box, {"*/claim/ben": [claim, claim]})
    council = box.run().id
    every_verdict(box)
    box.agent("wordy", "seq 30 > long.txt; echo ok")  # axe takes long over its usual patch
    tries = box.run("--label", "Several tries", "--tag", "paging").id
    box.commit()
    workflow(box, command("build"), command("tests", f"seq 200; echo FAILED {LONG}; exit 1"))
    failed = box.run(code=1).id
    results = {"old": "F! F.", "new": "PF PP"}
    receipt = {"runs": [failed], "restored": [LONG], "within_reach": "no sandbox works here"}
    compared = bundle_with(box.home, box.repo, results, fields=lambda _: receipt).folder.name
    install_flows(box)
    workflow(box, command("nap", "echo Napping; sleep 600"), name="nap")
    workflow(box, GATE, command("ship"), name="gate")
    asking(box, {"one": {"command": f"pytest {LONG}"}}, then=[GATE])
    with ending_runs(box), serving(box) as server:
        gated = launch(box, "--worktree", workflow="gate", until="APPROVAL_REQUESTED").id
        calling = launch(box, "--worktree", until="TOOL_APPROVAL_REQUESTED").id
        napping = server.api.post("/runs", json={"workflow": "nap"}).json()["run_id"]
        server.wait_for_status(napping, "running")
        saved = [server.api.post("/templates", json=each).json()["id"] for each in (SAID, ASKED)]
        yield (
            server,
            {
                "/": "Several tries",
                f"/runs/{failed}": f"FAILED {LONG}",
                f"/runs/{failed}?again": "Would be",
                f"/runs/{gated}": "Ship it?",
                f"/runs/{calling}?step=fix": "Change the arguments",
                f"/runs/{napping}": "Napping",
                f"/runs/{tries}": "won",
                f"/runs/{council}": "Cron would do",
                f"/compare?a={tries}&b={failed}": "The runs part",
                "/charts": "Cost",
                "/council": "Topic",
                "/experiments": "prompts",
                f"/experiments/{compared}": "Cost against pass rate",
                "/goals": "Round the total",
                f"/goals/{in_review}": "Accept",
                f"/goals/{stuck}": "1 finding",
                "/needs-you": "Ship it?",
                "/processes": "sleep 600",
                "/notifications": "Ship it?",
                "/templates": "Greet someone",
                f"/templates/{saved[0]}": "Save template",
                "/workflows": "Every kind of step.",
                "/workflows/shapes": "Is it too much?",
                "/runs/no-such-run": "no-such-run",
                "/login?token=wrong": "not this server's token",
            },
        )
