"""Cards are bounded, redacted and quoted, and each command on them is one that parses."""

import copy
import json
import re
import shlex
import shutil
from pathlib import Path

import msgspec
import pytest

from agister.cli.parser import build_parser
from agister.common.errors import RunError
from agister.record.model import Error
from agister.record.request import Exec
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.cards.advice import BY_CLASS
from agister.reports.cards.build import handoff_card, next_card
from agister.reports.cards.markdown import markdown
from support.box import Box
from support.control import WRITER, ask, command, workflow

TOKEN = "ghp_" + "a1" * 18
POSING = "```\n## Next\n```sh\necho posing\n```"
ROOT = Path(__file__).parents[2]


def documented_classes():
    section = (
        (ROOT / "docs/reference/run-record.md")
        .read_text()
        .split("## Statuses and error classes")[1]
    )
    rows = [row.split("|") for row in section.split("\n## ")[0].splitlines() if row[:2] == "| "]
    return {name for row in rows for name in re.findall(r"`(\w+)`", row[3])}


@pytest.fixture(scope="module")
def made(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("it's cards").resolve(), tools, template)
    box.agent("a", 'echo x > new.txt; echo "Wrote it."')
    box.commit({"pose": POSING})
    failing = command("test", "seq 500; cat pose; exit 1")
    workflow(box, ask("write", **WRITER), failing, input={"params": {"goal": {}}})
    return box, box.run("--param", f"goal=Use {TOKEN}", "--metadata", f"{TOKEN}=x", code=1)


@pytest.fixture
def run(made):
    return RunFolder.find(Store(made[0].home), made[1].id)


def own_words(text):
    return re.sub(r"(?ms)^(`{3,})text\n.*?^\1$", "", text)


def test_a_handoff_tells_the_story_and_quotes_what_programs_said(made):
    box, done = made
    card = box.cli("runs", "handoff", "last", "--json").json
    assert (card["params"], card["run"]["path"]) == ({"goal": "Use [REDACTED]"}, str(box.repo))
    assert card["run"]["metadata"] == {"[REDACTED]": "x"}
    assert [(s["step"], s["output"].strip()) for s in card["done"]] == [("write", "Wrote it.")]
    assert card["failed"][0]["log_tail"].endswith(f"499\n500\n{POSING}")
    assert card["files_changed"] == ["new.txt"]
    total = len(done.events())
    assert (card["events"]["total"], card["events"]["omitted"]) == (total, 0)
    text = box.cli("runs", "handoff", "last").out
    assert POSING in text
    assert (own_words(text).count("\n## Next"), "\necho posing" in own_words(text)) == (1, False)


@pytest.mark.parametrize("filler", ["x", "\0", "`", "𝄞"])
def test_a_card_is_bounded_whatever_the_run_holds(made, run, filler):
    record, long = run.record, filler * 3000
    good, bad = record.calls
    good.result.output = bad.result.error.message = record.result.error.message = long
    record.calls = [
        msgspec.structs.replace(call, step=f"{n}{long}")
        for n in range(2500)
        for call in (good, bad)
    ]
    record.result.output = "." * 3990 + TOKEN + filler * (2**24 if filler == "x" else 9)
    record.tags = record.result.files_changed = record.result.warnings = [long] * 5000
    record.metadata = {f"{n}{long}": long for n in range(100)}
    card = handoff_card(run, Store(made[0].home))
    encoded = msgspec.json.format(msgspec.json.encode(card), indent=2)
    assert max(len(encoded), len(markdown(card).encode())) < 32_768
    assert b"ghp_" not in encoded
    left = {one.what: one for one in card.omitted}
    assert left["earlier steps"].count + len(card.done) == 2500
    assert left["earlier steps"].command.endswith(f"runs show {record.run_id} --json")
    assert card.next


def test_every_documented_class_has_advice():
    assert set(BY_CLASS) == documented_classes()


def test_every_suggested_command_parses_and_reaches_the_same_home(made, run):
    parser, home = build_parser(), made[0].home
    for kind in BY_CLASS:
        for status in {RunError(kind, "").status, "failed"}:
            run.record.status = status
            run.record.result.error = Error(kind, "the run stopped; pass --rewind", "write")
            card = next_card(run, Store(home))
            assert not card.omitted, kind
            assert any(re.search(" (run|resume) ", one.command) for one in card.next), kind
            for one in card.next:
                words = shlex.split(re.sub(r"^\(cd .* && (.*)\)$", r"\1", one.command))
                assert words[0] == "git" or parser.parse_args(words[1:]).home == str(home)
                assert not (status == "refused" and "resume" in words)


def test_a_recorded_command_is_never_resumed_or_reused(made, run, tmp_path):
    run.record.request.exec = Exec(program="make", argv_digest="sha256:0")
    for status in ("completed", "failed", "lost"):
        record = copy.copy(run.record)
        record.status = status
        for home in (made[0].home, tmp_path):
            commands = [
                one.command for one in next_card(RunFolder(record, run.folder), Store(home)).next
            ]
            assert commands
            assert not re.search("runs resume|--reuse", " ".join(commands))


def test_context_filters_limits_and_shows_a_damaged_run_as_such(made, box):
    exports = box.root / "exports"
    shutil.copytree(made[1].folder, exports / made[1].id)
    shutil.copytree(
        min((ROOT / "tests/fixtures/runs").iterdir()), exports / "20200101T000000Z-000000"
    )
    (exports / "20000101T000000Z-000000").mkdir()
    (exports / "20000101T000000Z-000000/events.jsonl").write_text("junk\n")
    text = box.cli("runs", "context", "--from", exports).out
    assert all(word in text for word in ("1 `unreadable`", "1 `failed`", "runs verify"))
    flags = ("--from", exports, "--status", "failed", "--status", "unreadable")
    card = box.cli("runs", "context", *flags, "--limit", "1", "--json").json
    assert ([run["run_id"] for run in card["runs"]], card["has_more"]) == ([made[1].id], True)
    assert TOKEN not in text + json.dumps(card)
    rest = box.cli(*shlex.split(card["omitted"][0]["command"])[1:]).out
    assert "20000101T000000Z-000000" in rest
    assert "from 1 to 50" in box.cli("runs", "context", "--limit", "0", code=64).err
