"""Set-up leaves a clean checkout that uses its own code, and what stays readable is reported."""

import asyncio
import os
import shutil
import sys
import venv

import pytest
from msgspec import structs

from agister.common.errors import RunError
from agister.experiments.checkout.commits import freeze_commit
from agister.experiments.checkout.confinement import confinement_from
from agister.experiments.checkout.reach import within_reach
from agister.experiments.checkout.repository import make_checkout
from agister.experiments.checkout.setup import require_own_code, set_up
from agister.experiments.model import FrozenGrader, FrozenTask, FrozenVariant, frozen_sandbox
from agister.record.request import Request
from agister.settings.formats.sandbox import SandboxSettings
from agister.worktree.git import find_repository
from support.box import is_alive, write

pytestmark = pytest.mark.slow

PACKAGES = f"lib/python3.{sys.version_info.minor}/site-packages"


class Site:
    """HEAD of the box's repository, as a task."""

    def __init__(self, box, bundle):
        self.bundle, self.root, self.log = bundle, box.home / "attempts/a/work", box.root / "log"
        tree = freeze_commit(bundle, find_repository(box.repo), "HEAD")
        self.task = FrozenTask(name="t", tree=tree, grader=FrozenGrader(command="", timeout=9.0))
        self.confined = asyncio.run(confinement_from(box.repo, box.home))

    def set_up(self, command=None, **fields):
        task = structs.replace(self.task, setup=command, **fields)
        self.commit = make_checkout(self.bundle, task, self.root)
        return asyncio.run(set_up(self.confined, task, self.root, self.log))


def test_set_up_works_in_the_checkout_alone_and_leaves_it_clean(box, bundle, monkeypatch):
    box.commit({".gitignore": "deps\n", "lock": "1\n"})
    monkeypatch.setenv("OUT", str(box.repo / "deps"))
    monkeypatch.setenv("NPM_TOKEN", "dummy-token-0123456789")
    users = (config := box.root / "config"), "[core]\nhooksPath = /hooks\n[a]\nb = mine\n"
    config.write_text(users[1])
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    site = Site(box, bundle)

    added = site.set_up(
        """set -e; touch "$OUT"; echo 2 > lock; git commit -qam Locked; rm README.md
        mkdir made; touch made/a '[odd] name '; git config a.b; echo "$NPM_TOKEN"
        test -z "$(git config core.hooksPath)"
        git config core.hooksPath .husky; git config --global a.b theirs"""
    )

    assert added == ["[odd] name ", "made/"]
    assert box.git("status", "--porcelain", cwd=site.root) == ""
    assert box.git("rev-parse", "HEAD", cwd=site.root) == site.commit
    assert box.git("config", "core.hooksPath", cwd=site.root) == os.devnull
    assert (site.root / "deps").exists()
    assert not (box.repo / "deps").exists()
    assert config.read_text() == users[1]
    assert site.log.read_text().startswith("mine\n")
    assert "dummy-token" not in site.log.read_text()


def test_a_set_up_that_fails_hangs_or_leaves_its_sandbox_says_why(box, bundle):
    site = Site(box, bundle)
    with pytest.raises(RunError, match=r"task t, .* 3 \(last line: no registry; the log is "):
        site.set_up("echo no registry >&2; exit 3")
    with pytest.raises(RunError, match=r"reached its timeout .* raise `setup_timeout`"):
        site.set_up("sleep 600 & echo $!; wait", setup_timeout=1.0)
    assert not any(is_alive(int(pid)) for pid in site.log.read_text().split())
    site.set_up(read_source := f"cat {box.repo}/README.md")
    with pytest.raises(RunError, match="`setup_sandbox`"):
        site.set_up(read_source, setup_sandbox=SandboxSettings())


def test_a_check_gets_the_checkouts_code_or_is_refused(box, bundle, monkeypatch):
    box.commit({"src/app.py": "", ".gitignore": ".venv\n"})
    for folder in (box.repo / ".venv", box.root / "shared"):  # each with an editable install
        venv.create(folder, symlinks=True)
        write(folder, {f"{PACKAGES}/app.pth": f"{box.repo}/src\n"})
    monkeypatch.setenv("PYTHONPATH", str(box.repo / "src"))
    check = "python -c 'import app; print(app.__file__)'"

    def activate(folder):
        monkeypatch.setenv("VIRTUAL_ENV", str(folder))
        monkeypatch.setenv("PATH", f"{folder}/bin{os.pathsep}{box.env['PATH']}")

    activate(box.repo / ".venv")
    site = Site(box, bundle)
    site.set_up(f"python3 -m venv --without-pip .venv && {check}")
    assert site.log.read_text() == f"{site.root}/src/app.py\n"
    asyncio.run(require_own_code(site.confined, site.root, check))

    activate(box.root / "shared")
    site.set_up()
    with pytest.raises(RunError, match=f"imports from {box.repo}/src"):
        asyncio.run(require_own_code(site.confined, site.root, check))
    with pytest.raises(RunError, match="could point your own environment"):
        site.set_up("python -m pip install -e .")
    install = "python -m pip install -e .\n"
    box.commit({"Makefile": f"dev:\n\t{install}", "tools/dev": f"#!/bin/sh\n{install}"})
    site = Site(box, bundle)
    for command in ("make dev", "true && tools/dev", "sh tools/dev"):
        with pytest.raises(RunError, match=r"was not run.*; have the set-up make a \.venv"):
            site.set_up(command)
    metadata = box.root / "shared" / PACKAGES / "app-1.dist-info"
    origin = f'{{"url": "file://{site.root}", "dir_info": {{}}}}'
    link = metadata.with_name("app.egg-link")
    for command in (
        f"echo $PWD/src > {link}",
        f"rm {link}; mkdir {metadata}; echo '{origin}' > {metadata}/direct_url.json; false",
    ):
        with pytest.raises(RunError, match=f"installed its checkout into .* {box.root}/shared; "):
            site.set_up(command)


def test_uv_does_not_install_again_where_it_has_no_network(box, bundle):
    box.commit({".venv/pyvenv.cfg": "\n"})
    site = Site(box, bundle)
    for domains, value in (([], "1"), (["example.com"], "unset")):
        sandbox = frozen_sandbox(SandboxSettings(domains=domains))
        site.set_up("echo ${UV_NO_SYNC-unset}", setup_sandbox=sandbox)
        assert site.log.read_text() == f"{value}\n"


def test_each_way_past_the_sandbox_is_a_reason(box, bundle, monkeypatch):
    box.commit({"pyproject.toml": '[project]\nname = "My.App"\n'})
    box.one_call()
    site = Site(box, bundle)
    site.set_up()

    def reason(sandbox=True, confined=site.confined, **fields):
        variant = FrozenVariant(name="v", sandbox=SandboxSettings(**fields) if sandbox else None)
        request = confined.applied(Request(workflow="w", cwd=str(site.root)), variant)
        return within_reach(confined, request)

    assert reason(read=["/usr", "data", str(box.root)], write=["out"]) is None
    assert reason(sandbox=False) == "the sandbox is turned off"
    assert "reach github.com" in reason(domains=["github.com"])
    assert f"read {box.repo}/docs" in reason(read=[f"{box.repo}/docs"])
    assert "write and read ~/.cache" in reason(write=["~/.cache"])

    monkeypatch.setenv("AGISTER_SANDBOX_TOOL", str(box.root / "bwrap"))
    without = asyncio.run(confinement_from(box.repo, box.home))
    assert reason(confined=without).startswith("no sandbox works here: the sandbox needs ")
    with pytest.raises(RunError, match="needs a sandbox"):
        without.require([FrozenVariant(name="v", sandbox=SandboxSettings(), needs_sandbox=True)])

    origin = box.root / PACKAGES / "other-1.dist-info/direct_url.json"  # beside a folder on PATH
    for is_editable in (False, True):
        installed = {"url": box.repo.as_uri(), "dir_info": {"editable": is_editable}}
        write(origin.parent, {origin.name: installed})
        assert (reason() is None) == is_editable
    (release := box.root / PACKAGES / "my_app-2.dist-info").mkdir()
    assert reason() == f"a copy of the project is installed in {release.parent}"
    write(release, {origin.name: installed | {"url": box.notes.as_uri()}})
    assert reason() == f"the project is installed from another clone, {box.notes}"
    shutil.rmtree(release)

    box.one_call(sandbox={"domains": ["packages.example.com"]})
    assert "reach packages.example.com" in reason()
    box.one_call(mcp=["search"])
    server = {"url": "http://127.0.0.1:1/mcp", "grants": ["repository.read"]}
    box.settings({"agents/a.yaml": {"runtime": "opencode"}, "mcp/search.yaml": server})
    assert "opencode can read its other sessions" in reason()
    assert "the MCP server search runs outside the sandbox" in reason()
