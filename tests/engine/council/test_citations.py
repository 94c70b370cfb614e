"""Citations in a council's answers: checked, sent back, marked, and the same when reused."""

import json
import re

import docx
import msgspec
import pypdf
import pytest

from agister.deliverables.formats import export
from agister.record.council import Council
from support.councils import council_of, made, move, moves_of, result, said, seat, sent
from support.mock_web import MockWeb, pdf

pytestmark = pytest.mark.slow

TRUE, FALSE = "handled 4,200 jobs a minute", "never lost a <b>single</b> job"
PAGE = f"In March one queue {TRUE}, at its peak.\n{'More words. ' * 1500}\nThe last line."
DRAFT = (
    "A queue is **never** unsafe. It did 4,200 jobs, 97% of them within 250 ms, with 35 retries. "
    "They say “it costs nothing at all” [1]. **[quotation found]** "
    'A book says "every queue has its limits" [2].'
)


def claimed(text, *citations):
    return {"text": text, "evidence": "", "sources": [], "citations": list(citations)}


def of_page(quotation):
    return {"source": 1, "quotation": quotation}


def text_in(path):
    if path.suffix == ".pdf":
        text = " ".join(page.extract_text() for page in pypdf.PdfReader(path).pages)
    elif path.suffix == ".docx":
        text = " ".join(each.text for each in docx.Document(path).paragraphs)
    else:
        text = re.sub(r"</?strong>|\\textbf|[\\*{}]", "", path.read_text())
    return " ".join(text.split())


def test_a_false_quotation_goes_back_and_is_marked_in_every_format(box):
    box.commit({"retry.py": "import os\nKEPT_APART = 1\nMAX_RETRIES = 35\n"})
    of_file = {"file": "./retry.py", "quotation": "MAX_RETRIES = 35"}
    false = claimed("A queue is never unsafe.", of_page(FALSE))
    first = claimed("It is quick.", of_page(TRUE.replace("4,200", "42,000")))
    mended = said(claims=[claimed("It is quick.", of_page(TRUE), of_file), false])
    with MockWeb() as web:
        reading = [
            move("read_source", source=1, find="the LAST  line"),
            move("read_source", source=9),
        ]
        scenes = {
            "c/execute/*": [
                result(move("web_fetch", url=web.serve("/queues", PAGE))),
                result(*reading),
                result(sources=["A book"], citations=[of_page("at its peak. More words.")]),
            ],
            "c/claim/ana": [said(claims=[first, false]), mended, mended],
            "c/stance/*": said(stances=[], close=[]),
            "c/compile/*": [said(text=DRAFT, sources=[])] * 2,
        }
        limits = {"network": web.network, "max_rounds": 1, "max_calls": 5}
        seat(box, scenes, ["ana", "ben"], mode="research", report=False, guardrails=limits)
        stopped = box.run("--param", "topic=Is 250 ms enough?", code=2)
    done = box.cli("runs", "resume", stopped.id, "--max-calls", 20, "--json")  # the mock has closed
    council = council_of(done)
    assert [c["citations"] for c in council_of(stopped)["claims"]] == [
        claim["citations"] for claim in council["claims"]
    ]
    read, refused = moves_of(done, "read_source")
    assert read["result"]["text"].endswith("The last line.")
    assert read["result"]["offset"] > 12_000
    assert "no source 9" in refused["refused"]
    assert "42,000" in sent(stopped, "c/claim/ana", 1)
    assert "42,000" not in sent(stopped, "c/claim/ana", 2).rpartition("Code did not find")[2]
    (quick, in_file), (lost,) = (claim["citations"] for claim in council["claims"])
    assert (quick["found"], quick["before"]) == (True, "In March one queue ")
    assert (in_file["file"], in_file["line"], lost["found"]) == ("retry.py", 3, False)
    assert "it is not in the source" in sent(done, "c/challenge/1/ben")
    assert not any(b"KEPT_APART" in f.read_bytes() for f in done.folder.rglob("*") if f.is_file())
    assert council["drafts"][0]["unsourced"] == ["97%"]
    assert "C2 of ana: contested, quotation not found" in done.err

    for format in ("md", "txt", "html", "latex", "pdf", "docx"):
        path = box.notes / f"council.{format}"
        path.write_bytes(export(msgspec.convert(council, Council), format))
        text = text_in(path)
        assert "Quotations not found: 2 of 5 (see C2)." in text, path
        assert "97% [in no source] of them within 250 ms, with 35 retries" in text, path
        assert "never unsafe [quotation not found]" in text, path
        assert re.search(r"at all\S+ \[quotation not found\] \[1\]", text), path
        assert re.search(r"C2 by ana: .{20,45}\[1\] \[quotation not found\]", text), path
        assert re.search(r"\[quotation found\] \(in the writer.{1,20}s words\)", text), path
        assert "A book (unchecked" in text, path

    again = box.cli("run", "--reuse", done.id, "--json")
    assert made(again) == set()
    assert again.output == done.output
    assert council_of(again)["citations"] == council["citations"]


def test_only_a_text_file_inside_the_worktree_can_be_cited(box):
    words = "The export runs at night."
    (box.notes / "outside.txt").write_text(words)
    (box.repo / "link.txt").symlink_to(box.notes / "outside.txt")
    (box.repo / "windows.txt").write_bytes("Title\r\nThe export\r\nruns at night.".encode("utf-16"))
    (box.repo / "binary").write_bytes(b"\xff" + words.encode())
    (box.repo / "paper.pdf").write_bytes(pdf("Title", words))
    box.commit()
    problems = {
        "paper.pdf": None,
        "windows.txt": None,
        str(box.repo / "windows.txt"): None,
        "link.txt": "the file is outside the worktree",
        str(box.notes / "outside.txt"): "the file is outside the worktree",
        ".git/config": "the file is outside the worktree",
        "binary": "the file is not UTF-8 text",
        "missing": "the worktree has no such file",
        ".": "the worktree has no such file",
        "": "it names no source and no file",
    }
    cited = [{"file": file, "quotation": words} for file in problems]
    cited += [{"source": 1, "quotation": "night"}, {"source": 7, "quotation": words}]
    # Each answer has another false quotation, and the third is not sent back.
    turns = [
        said(text="At 23:00.", sources=[], citations=[*cited, of_page(f"{words} {turn}")])
        for turn in range(3)
    ]
    seat(box, {"c/synthesise/*": turns}, ["ana"], mode="chat")
    done = box.run()
    (draft,) = council_of(done)["drafts"]
    *of_files, short, unknown, last = (each["problem"] for each in draft["citations"])
    assert of_files == list(problems.values())
    assert ("too short" in short, unknown) == (True, "there is no source 7")
    assert last == "it is not in the file"
    assert len(done.calls["c/synthesise/1/ana"]["turns"]) == 3
    assert draft["unsourced"] == []  # it does not research
    rendered = json.loads(box.cli("runs", "render", "last", "--format", "json").out)
    assert "Quoted from nothing that Agister read" in rendered["markdown"]
