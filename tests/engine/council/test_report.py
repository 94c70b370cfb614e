"""A council's report: its stages, its score, its fallbacks and its resume."""

import pytest

from support.control import kill, resume
from support.councils import council_of, made, move, result, said, seat, sent, vote
from support.reports import outline, prose, report_scenes, review, revision

pytestmark = pytest.mark.slow

QUIET = {"debate": {"enabled": False}}
BRIEF = {"report": True, "depth": "brief"}


def test_a_report_is_revised_for_errors_and_objections_and_a_worse_revision_is_rolled_back(box):
    table = {"title": "Jobs", "columns": ["Queue", "Jobs"], "rows": [["Fast", 420], ["Slow", 77]]}
    saving = [move("save_dataset", **table), move("save_dataset", **table | {"rows": [["x"]]})]
    scenes = {
        "c/outline/*": outline("ben", "cy", data=["Jobs by queue"]),
        "c/data/*": [said(result="", moves=saving), said(result="Saved.")],
        "c/section/1/*": said(text=f"# Part A\n\n# Load\n\n{prose(250)} [9]\n\n{{{{bar:D1}}}}"),
        "c/section/2/*": [said(text="```\nopen"), said(text=prose(250, "second"))],
        "c/review/1/*": review(55, "Drop the citation."),
        "c/revise/2/*": revision({1: f"# Load\n\n{prose(250)} It took 35 ms.\n\n{{{{bar:D1}}}}"}),
        "c/review/2/*": review(60),
        "c/revise/3/*": revision({2: "Rolled back."}),
        "c/sign/1/cy": vote("block", "Name the risk."),
        "c/revise/4/*": revision({0: "Use a queue, at some risk."}),
    }
    seat(box, report_scenes("ben", "cy", scenes), mode="research", depth="brief")
    done = box.run("--param", "topic=Which queue takes 420 jobs?")
    council = council_of(done)
    rounds = [
        (r["validator"], r["reviewer_score"], r["score"], r["rolled_back"], r["passed"])
        for r in council["report"]["rounds"]
    ]
    assert rounds == [
        (87.5, 55, 74.5, False, False),  # an error, and a warning of the dataset's 77
        (95, 60, 81, False, False),  # two warnings: 77, and 35 ms
        (51.3, 90, 66.8, True, False),  # the same, at 259 of the 480 words that are enough
        (95, 90, 93, False, True),
    ]
    assert (council["report"]["score"], council["report"]["fallbacks"]) == (93, [])
    assert "section 1 cites [9], which is no source" in sent(done, "c/revise/2/ana")
    assert "Drop the citation." in sent(done, "c/revise/2/ana")
    assert "Name the risk." in sent(done, "c/revise/4/ana")
    assert "row 1 has 1 cells for 2 columns" in sent(done, "c/data/ben", 1)
    assert "close its code fence" in sent(done, "c/section/2/cy", 1)
    assert [draft["signed"] for draft in council["drafts"]] == [False, True]
    assert not any("Rolled back." in draft["text"] for draft in council["drafts"])
    text = done.output["text"]
    assert "The report scored 93 of 100, and passed" in text
    assert "### Summary\n\nUse a queue, at some risk.\n\n### Part A\n\n#### Load\n" in text
    assert "| Fast | 420 |\n| Slow | 77 **\\[in no source\\]** |" in text
    assert "35 **\\[in no source\\]** ms" in text

    again = box.run("--reuse", done.id)
    assert (made(again), again.output) == (set(), done.output)


def seat_with_a_source(box, scenes=None):
    """Seat two who report on a file. One saves a dataset from it, and one misquotes it."""
    (box.repo / "load.md").write_text("The fast queue took 420 jobs in the trial.\n")
    box.git("add", "load.md")
    box.git("commit", "-m", "Add the trial")
    true = {"source": None, "file": "load.md", "quotation": "The fast queue took 420 jobs"}
    table = {"title": "Jobs", "columns": ["Queue", "Jobs"], "sources": [1]}
    saving = said(text="Wait.", moves=[move("save_dataset", **table, rows=[["Fast", 420]])])
    false = said(
        text=f"{prose(250, 'second')} “The fast queue never lost a single job” [1]",
        citations=[true | {"quotation": "The fast queue never lost a single job"}],
    )
    usual = {
        "c/execute/*": result(citations=[true]),
        "c/section/1/*": [saving, said(text=f"{prose(250)}\n\n{{{{table:D1}}}}")],
        "c/section/2/*": [false] * 3,
        "c/revise/*": revision({2: f"{prose(250, 'second')} It took 420 jobs [1]."}),
    }
    scenes = report_scenes("ana", "ben", usual | (scenes or {}))
    seat(box, scenes, names=["ana", "ben"], guardrails=QUIET, **BRIEF)


def test_a_false_quotation_is_an_error_until_revised_and_a_kill_changes_nothing(box):
    seat_with_a_source(box)
    whole = box.run()
    council = council_of(whole)
    first, second = council["report"]["rounds"]
    assert (first["score"] > 85, first["passed"], second["passed"]) == (True, False, True)
    assert first["errors"] == [
        "the quotation 'The fast queue never lost a single job' of section 2 is not in its source"
    ]
    assert (second["validator"], council["datasets"][0]["unsourced"]) == (100, [])

    kill(box, "STEP_ENDED c/review/1/ben")
    done = resume(box)
    assert made(done) == {"c/revise/2/ana", "c/review/2/ben", "c/vote/1/ben"}
    for part in "report", "drafts", "datasets":
        assert council_of(done)[part] == council[part]


def test_stages_that_nobody_answers_fall_back_and_a_resume_keeps_their_course(box):
    down = {"error": "auth"}
    scenes = {"c/section/1/ben": down, "c/section/2/*": down, "c/summary/*": down}
    scenes |= {"c/vote/*": vote("sign") | {"cost_usd": 3}, "c/review/1/*": down}
    scenes |= {"c/revise/*": revision({})}
    guardrails = QUIET | {"max_cost_usd": 1, "max_parallel_agents": 1}
    seat(box, report_scenes("ben", "cy", scenes), guardrails=guardrails, **BRIEF)
    poor = box.run(code=2)
    assert "first steady" in box.cli("runs", "render", poor.id).out
    done = resume(box, "--max-cost", "9")
    assert made(done) == {"c/vote/1/cy"}
    report = council_of(done)["report"]
    assert report["fallbacks"] == [
        "nobody answered for section 2, so the first version lacks it.",
        "nobody answered at summary, so the first version has none.",
        "nobody answered at review/1, so version 1 has only code's score, and cannot pass.",
        "ana changed nothing at revise/2, so the last version stands.",
    ]
    assert (report["passed"], report["rounds"][0]["reviewer"]) == (False, None)
    for words in ("No member wrote this section.", "stages fell back", "at summary"):
        assert words in done.output["text"]


@pytest.mark.parametrize(
    ("limit", "steps", "fallback"),
    [
        ({"max_calls": 9}, "outline review section section summary vote", "at most 2"),
        ({"max_calls": 6}, "synthesise vote", "one plain text"),
        ({"max_cost_usd": 6.5}, "synthesise vote", "one plain text"),
    ],
)
def test_a_report_shrinks_to_leave_room_for_the_vote(box, limit, steps, fallback):
    scenes = report_scenes("ana", "ben", {"c/execute/*": result() | {"cost_usd": 3}})
    guardrails = QUIET | {"max_cost_usd": 99} | limit
    seat(box, scenes, names=["ana", "ben"], guardrails=guardrails, report=True)
    done = box.run()
    assert sorted(step.split("/")[1] for step in list(done.calls)[3:]) == steps.split()
    assert fallback in council_of(done)["report"]["fallbacks"][0]
    assert done.output["signed"]


def test_a_run_that_must_stop_anyway_gives_the_whole_report_when_resumed(box):
    guardrails = QUIET | {"max_calls": 4}
    seat(box, report_scenes("ana", "ben"), names=["ana", "ben"], guardrails=guardrails, **BRIEF)
    short = box.run(code=2)
    done = resume(box, "--max-calls", "20")
    report = council_of(done)["report"]
    assert (report["score"], report["fallbacks"]) == (96, [])
    assert made(done).isdisjoint(made(short))


def test_flags_and_with_choose_the_report_and_its_depth(box):
    seat(box, report_scenes("ana", "ana"), names=["ana"], mode="chat")
    asked = ("council", "Why?", "--council", "c", "--json")
    assert '"most": 9' in sent(box.cli(*asked, "--report"), "council/outline/ana")
    assert '"most": 3' in sent(box.cli(*asked, "--depth", "brief"), "council/outline/ana")
    assert "brief, standard, extensive" in box.cli(*asked, "--depth", "deep", code=64).err
    assert "contradict" in box.cli(*asked, "--report", "--no-report", code=64).err

    def workflow(**given):
        step = {"node": "c", "uses": "council:c", "with": {"topic": "Why?", **given}}
        params = {"input": {"params": {"wanted": {"default": "false"}}}}
        box.settings({"workflows/w.yaml": params | {"steps": [step]}})

    workflow(report="${param.wanted}", depth="brief", mode="research")
    assert council_of(box.run())["report"] is None
    assert council_of(box.run("--param", "wanted=true"))["report"]["passed"]
    workflow(depth="deep")
    assert "cannot be 'deep'" in box.cli("check", code=None).out


def test_a_script_without_an_outline_keeps_its_plain_text(box):
    seat(box, names=["ana"], mode="research")
    done = box.run()
    assert (council_of(done)["report"], "Use a queue." in done.output["text"]) == (None, True)
