"""`runs lineage`: ancestors and descendants."""

import json
import shutil

import pytest

from support.box import Box

pytestmark = pytest.mark.slow


def lineage(box, run):
    found = box.cli("runs", "lineage", run, "--json").json
    nodes = {node["run_id"]: (node["relation"], node["status"]) for node in found["nodes"]}
    return nodes, {(edge["parent"], edge["kind"], edge["child"]) for edge in found["edges"]}


@pytest.fixture(scope="module")
def family(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("family").resolve(), tools, template)
    box.one_call('test ! -e "$NOTES/fail" && echo done', session="resumable")
    root = box.run("--label", "The \x1b[2J root").id
    reused = box.run("--reuse", root).id
    (box.notes / "fail").touch()
    failed = box.run("--goal", f"{root}:prompt", "--answers", reused, code=1).id
    (box.notes / "fail").unlink()
    resumed = box.cli("runs", "resume", failed, "--json").id
    continued = box.run("--continue", resumed).id
    return box, (root, reused, failed, resumed, continued)


def export(box, folder, *ids):
    for run_id in ids:
        shutil.copytree(box.home / "runs" / run_id, folder / run_id)


def test_every_kind_of_link_is_followed_both_ways(family):
    box, (root, reused, failed, resumed, continued) = family
    nodes, edges = lineage(box, root)
    assert list(nodes) == [root, reused, failed, resumed, continued]
    assert edges >= {
        (root, "reuse", reused),
        (root, "goal", failed),
        (reused, "judgement", failed),
        (failed, "resume", resumed),
        (resumed, "continuation", continued),
    }
    nodes, upward = lineage(box, continued)
    assert (upward, nodes[failed]) == (edges, ("ancestor", "failed"))


def test_the_text_is_a_tree(family):
    box, (root, reused, failed, *_) = family
    text = box.cli("runs", "lineage", reused).out
    assert f"Ancestors\n└─ reuse: {root}  w  completed  cost unknown  The \\x1b[2J root\n" in text
    assert f"─ judgement: {failed}  w  failed" in text.partition("Descendants")[2]
    assert "  └─ continuation: " in text


def test_exported_relatives_are_found_beside_it_and_may_be_missing_or_damaged(family, box):
    source, (root, reused, failed, resumed, continued) = family
    export(source, out := box.root / "out", reused, failed, resumed, continued)
    (out / resumed / "record.json").unlink()
    with (out / resumed / "events.jsonl").open("a") as log:
        log.write("rubbish\n")
    nodes, _ = lineage(box, out / failed)
    assert nodes == {
        failed: ("self", "failed"),
        root: ("ancestor", "missing"),
        reused: ("ancestor", "completed"),
        resumed: ("descendant", "unreadable"),
        continued: ("descendant", "completed"),
    }


def test_forged_links_neither_hang_it_nor_lead_outside(family, box):
    source, (root, reused, failed, *_) = family
    export(source, out := box.root / "out", root, reused)
    export(source, box.root, failed)
    record = json.loads((out / root / "record.json").read_text())
    links = {"reused_from": reused, "resumed_from": root, "goal": f"../{failed}"}
    record["links"] = {kind: {"run": run} for kind, run in links.items()}
    (out / root / "record.json").write_text(json.dumps(record))
    text = box.cli("runs", "lineage", out / root).out
    assert f"reuse: {root}  (shown above)" in text
    assert f"goal: ../{failed}  missing" in text
