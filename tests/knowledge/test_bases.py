"""`agister knowledge`."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from agister.knowledge import passages, ranking
from support.mock_web import html, pdf

STORED = Path(__file__).parents[1] / "fixtures/knowledge-v1"


def knowledge(box, *words, code=0):
    return box.cli("knowledge", *words, "--json", code=code).json


def labels(box, *words):
    return [passage["label"] for passage in knowledge(box, "search", *words)["passages"]]


@pytest.mark.slow
def test_each_format_goes_in_and_a_bad_file_is_named(box):
    box.files(
        {
            "docs/queues.md": "# Queues\n\nFailed jobs are retried with `max_calls`.\n",
            "docs/deep/wide.TXT": "Le café ferme à midi.\r\n".encode("utf-16"),
            "docs/page.html": html("Brokers", "The broker keeps each message for a week."),
            "docs/paper.pdf": pdf("Cover", "Latency doubled under load."),
            "docs/東京.md": "夜間の輸出は東京で動く。The \ufb01nal word.",
            "docs/broken.pdf": b"%PDF-1.4 cut off",
            "docs/latin.txt": b"caf\xe9",
            "docs/empty.md": " \n",
            "docs/logo.png": b"\x89PNG",
            "docs/.hidden/a.md": "hidden",
            "docs/node_modules/a.md": "installed",
            "LICENSE": "Permission is granted.",
        }
    )
    os.mkfifo(box.repo / "docs/pipe.md")
    done = box.cli("knowledge", "add", "team", "docs/", "LICENSE", "gone.md", "--json", code=1)
    failed = {Path(each["path"]).name: each["reason"] for each in done.json["failed"]}
    assert failed.keys() == {"broken.pdf", "latin.txt", "empty.md", "pipe.md", "gone.md"}
    assert all(name in done.err for name in failed)
    assert "save it as UTF-8" in failed["latin.txt"]
    assert (len(done.json["added"]), len(done.json["skipped"])) == (6, 1)
    found = {
        "RETRY": "docs/queues.md",
        'NEAR(calls) OR "title:* -\udce9': "docs/queues.md",
        "cafe": "docs/deep/wide.TXT",
        "broker's": "docs/page.html",
        "latency": "docs/paper.pdf",
        "東京": "docs/東京.md",
        "final": "docs/東京.md",
        "permission hidden installed": "LICENSE",
    }
    for query, name in found.items():
        assert labels(box, query) == [f"team/{name}#1"], query
    assert "team/docs/queues.md#1  Queues" in box.cli("knowledge", "search", "jobs").out


@pytest.mark.slow
def test_adding_again_updates_and_removing_erases(box):
    box.files({"a/notes/x.md": "walrus", "a/notes/y.md": "yak", "b/notes/x.md": "zebra"})
    added = knowledge(box, "add", "one", "a/notes", "b/notes", "a/notes/x.md")["added"]
    assert added == ["notes/x.md", "notes/y.md", "b/notes/x.md"]
    knowledge(box, "add", "two", "b")
    box.files({"a/notes/x.md": "otter zebra zebra", "a/notes/y.md": None})
    again = knowledge(box, "add", "one", box.repo / "a", "b/notes/x.md")
    assert [again[key] for key in ("added", "updated", "unchanged", "removed")] == [
        [],
        ["notes/x.md"],
        ["b/notes/x.md"],
        ["notes/y.md"],
    ]
    assert labels(box, "walrus", "yak") == []
    assert labels(box, "otter zebra", "--limit", "1") == ["one/notes/x.md#1"]
    assert labels(box, "otter zebra", "--base", "two") == ["two/b/notes/x.md#1"]
    box.files({"a/notes/x.md": b"\0"})
    assert "nothing was added" in knowledge(box, "add", "one", "a", code=64)["error"]["message"]
    (box.repo / "a").rename(box.repo / "moved")
    knowledge(box, "add", "one", "a", code=64)
    box.files({"a/.DS_Store": b"\0"})
    knowledge(box, "add", "one", "a", code=64)
    knowledge(box, "remove", "one", "notes/x.md", "nope", code=64)
    assert labels(box, "otter") == ["one/notes/x.md#1"]
    assert knowledge(box, "remove", "one", "a")["removed"] == ["notes/x.md"]
    knowledge(box, "remove", "two")
    assert [(b["name"], b["documents"]) for b in knowledge(box, "list")["bases"]] == [("one", 1)]
    stored = (box.home / "knowledge/bases.sqlite").read_bytes()
    assert [word for word in (b"otter", b"walrus", b"zebra") if word in stored] == [b"zebra"]


@pytest.mark.slow
def test_what_cannot_be_done_says_why(box):
    assert knowledge(box, "search", "anything") == {"passages": []}
    assert not (box.home / "knowledge").exists()
    refusals = {
        ("add", "../up", "README.md"): "cannot name a knowledge base",
        ("add", "earlier-runs", "README.md"): "choose another",
        ("add", "team", ""): "a path is empty",
        ("search", "?!"): "no letter or digit",
        ("search", "x" * 2001): "over 2,000",
        ("search", "x", "--limit", "0"): "from 1 to 50",
        ("search", "x", "--base", "team"): "no knowledge base 'team'",
    }
    for words, why in refusals.items():
        assert why in knowledge(box, *words, code=64)["error"]["message"]
    box.settings({"knowledge/bases.sqlite": b"not a database" * 100})
    assert "move it away" in knowledge(box, "add", "a", "README.md", code=64)["error"]["message"]
    (box.home / "knowledge/bases.sqlite").rename(box.root / "damaged")
    knowledge(box, "add", "a", "README.md")


def test_a_stored_base_opens_and_takes_changes(box):
    shutil.copytree(STORED, box.home / "knowledge")
    (found,) = knowledge(box, "search", "retry")["passages"]
    assert (found["label"], found["title"]) == ("handbook/docs/queues.md#1", "Queues")
    knowledge(box, "add", "handbook", "README.md")
    names = [each["name"] for each in knowledge(box, "list", "handbook")["documents"]]
    assert names == ["README.md", "docs/cron.txt", "docs/queues.md"]


def test_passages_hold_the_whole_text():
    random = Random(1)
    for _ in range(100):
        marks = random.sample(["", " ", "\n", "\n\n", ". ", "。"], 2)
        pieces = ("x" * random.randrange(300) + random.choice(marks) for _ in range(20))
        cut = list(passages.cut(text := "".join(pieces)))
        assert passages.joined(cut) == text
        assert all(len(part) <= 800 and text.startswith(part, start) for start, part in cut)


def test_the_shortcut_finds_what_scoring_every_row_finds(monkeypatch):
    monkeypatch.setattr(ranking, "_FEW", 12)
    random, words = Random(1), [f"w{rank}" for rank in range(300)]

    def some(count):
        return " ".join(random.choices(words, [1 / (at + 1) for at in range(300)], k=count))

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE {ranking.TABLE}")
        rows = [[some(random.randint(3, 40))] for _ in range(400)]
        database.executemany("INSERT INTO words (text) VALUES (?)", rows)
        plain = "SELECT -bm25(words) FROM words WHERE words MATCH ? AND rowid % 3 ORDER BY 1 DESC"
        for _ in range(150):
            terms = ranking.terms_of(some(random.randint(1, 8)))
            every = [score for (score,) in database.execute(plain, [" OR ".join(terms)])]
            found = ranking.best(database, terms, len(rows), 5, "rowid % 3")
            assert [score for _, score in found] == pytest.approx(every[:5], abs=1e-4)
