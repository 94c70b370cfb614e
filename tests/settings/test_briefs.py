"""A brief must have one of the forms that its input names."""

import pytest

from support.settings import install_examples

pytestmark = pytest.mark.slow

GOAL = "## Goal\n\nFaster.\n\n## Done when\n\nIt is.\n"
STEP = "## Goal\n\nSee `my goal.md`, not `other.md`.\n\n## Covers\n\nAll.\n\n## Open\n\nNone.\n"


@pytest.fixture
def box(box):
    install_examples(box)
    values = {"brief": {"source": "file", "path": "${param.brief}", "form": ["goal", "step"]}}
    box.one_call('cat > "$NOTES/got"; echo ok', input={"params": {"brief": {}}, "values": values})
    box.files({"app/my goal.md": GOAL})
    return box


def give(box, text, code=0):
    box.files({"app/the brief.md": text.encode() if isinstance(text, str) else text})
    return box.run("--param", "brief=the brief.md", cwd=box.repo / "app", code=code)


@pytest.mark.parametrize(
    "text",
    [
        STEP,
        "# Title\n\n## Done when\n### Only a subpart\n## Goal\nx\n## Constraints\n## Other\n",
        GOAL
        + "\n````\n```\n## Goal\n````\n~~~md\n## Goal\n~~~\n## Constraints\na\n## Constraints\nb",
    ],
    ids=["the second form", "any order, with subparts and other parts", "headings in fenced code"],
)
def test_a_brief_in_one_of_its_forms_reaches_the_agent(box, text):
    give(box, text)
    assert text.strip() in box.note("got")


@pytest.mark.parametrize(
    ("text", "reasons"),
    [
        (
            "## Goal\n\n## Covers\na\n## Covers\nb\n## Open\nNone. But one thing.\n",
            [
                "as form goal, '## Goal' is empty, and '## Done when' is missing;",
                "'## Covers' is given twice (lines 3 and 5)",
                "'## Open' must read 'None.' and nothing else",
            ],
        ),
        (STEP.replace("`", ""), ["'## Goal' names no file in back quotes"]),
        (STEP.replace("my goal", "README"), ["`README.md`, which does not exist in"]),
        (GOAL.replace("Done when", "Done When"), ["line 5 has '## Done When'", "letter case"]),
        (
            "### Goal\nx\n##Done when\nx\n```\n## Covers\nx\n",
            ["line 1 has '### Goal'", "line 3 has '##Done when'", "line 6 has it, but as fenced"],
        ),
        ("## Goal\n# Higher\nx\n## Done when\nx", ["as form goal, '## Goal' is empty;"]),
    ],
    ids=["each wrong part", "no reference", "absent file", "case", "near misses", "higher heading"],
)
def test_a_refusal_names_the_input_each_form_and_each_wrong_part(box, text, reasons):
    error = give(box, text, code=3).error
    assert error["class"] == "input"
    for reason in ("input brief", "as form goal", "as form step", "agister brief goal", *reasons):
        assert reason in error["message"]
    assert not (box.notes / "got").exists()


def test_text_given_in_place_of_a_file_is_held_to_the_form(box):
    assert "is missing" in box.run("--text", "brief=Fix it", code=3).error["message"]
    assert box.run("--text", f"brief=\ufeff{GOAL}".replace("\n", "\r\n")).output.strip() == "ok"


def test_a_brief_as_windows_saves_it_has_its_form(box):
    box.files({".agister/briefs/goal.yaml": 'parts: [{heading: "## Café 目標", required: true}]'})
    give(box, "## Cafe\u0301 目標 \t\r\n\r\nÀ 目標\r\n".encode("utf-16"))
    assert "À 目標\n" in box.note("got")
    give(box, STEP.replace("\n", "  \r\n").encode("utf-8-sig"))
    assert "\ufeff" not in box.note("got")


def test_brief_prints_the_composed_template(box):
    assert box.cli("brief", "goal").out.startswith("## Goal\n\n<What should be true")
    parts = [{"heading": "# Bug", "required": True}, {"heading": "# Open", "reads": "None."}]
    box.files({"app/.agister/briefs/goal.yaml": {"parts": parts, "template": None}})
    made = box.cli("brief", "goal", "--dir", "app").out
    assert made == "# Bug\n\n<fill in>\n\n# Open\n\nNone.\n"
    assert give(box, made).output.strip() == "ok"
    assert "did you mean goal?" in box.cli("brief", "gaol", code=64).err
