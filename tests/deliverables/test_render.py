"""`runs render` and `POST /runs/{id}/exports`, on runs that real councils left."""

import pytest

from agister.record.council import FORMATS
from support import councils
from support.web.server import serving

pytestmark = pytest.mark.slow


def convene(box):
    box.settings({"agents/member.yaml": councils.agent("chair")})
    return box.cli("council", "Queue or log?", "--agent", "member", "--json")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_deliverable_is_made_again_and_the_run_stays_as_it_was(box):
    run, out = convene(box), box.root / "out"
    before = contents(run.folder)
    printed = box.cli("runs", "render", "last").out
    assert "**Signed.**" in printed
    assert [data for path, data in before.items() if path.name.endswith("council.md")] == [
        printed.encode()
    ]

    every = [word for format in FORMATS for word in ("--format", format)]
    files = box.cli("runs", "render", run.id, *every, "--to", out, "--json").json["files"]
    assert [file["format"] for file in files] == list(FORMATS)
    assert {f["path"]: f["bytes"] for f in files} == {
        str(path): len(data) for path, data in contents(out).items()
    }
    assert (out / "council.pdf").read_bytes().startswith(b"%PDF")

    box.cli("runs", "export", run.id, "--to", box.notes)
    box.cli("runs", "render", box.notes / run.id, "--to", "page.html")
    assert (box.repo / "page.html").read_bytes() == (out / "council.html").read_bytes()

    for flags, said in (
        (["--format", "odt"], "choose from md, txt"),
        (["--format", "pdf"], "give --to"),
        (["--step", "other"], "name one of: council"),
        (["--to", run.folder / "x.md"], "never changes"),
        (["--to", "README.md/x.md"], "could not write"),
    ):
        assert said in box.cli("runs", "render", "last", *flags, code=64).err

    with serving(box) as server:
        route = f"/runs/{run.id}/exports"
        answer = server.api.post(route, json={"format": "html"})
        assert answer.content == (out / "council.html").read_bytes()
        assert answer.headers["content-disposition"] == 'attachment; filename="council.html"'
        for field, status in (("format", 422), ("step", 409)):
            refused = server.api.post(route, json={field: "other"})
            assert (refused.status_code, refused.json()["error"]["field"]) == (status, field)
    assert contents(run.folder) == before
    box.cli("runs", "verify", run.id)


def test_a_run_without_a_council_has_nothing_to_render(box):
    box.one_call()
    box.run()
    assert "has no council" in box.cli("runs", "render", "last", code=64).err
