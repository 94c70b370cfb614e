"""Which project a remote or a web address names."""

import os
import shutil

import pytest

from agister.common.errors import AgisterError
from agister.delivery.forge.address import issue_at, project_of_remote, pull_request_at
from support.box import write

SSH = shutil.which("ssh")
HUB = "github github.com acme/widgets"
REMOTES = {
    "https://github.com/acme/widgets": HUB,
    "https://me:dummy@GitHub.com:443/acme/widgets.git/": HUB,
    "git@github.com:acme/widgets.git": HUB,
    "github.com:/acme/widgets": HUB,
    "ssh://git@ssh.github.com:443/acme/widgets.git": HUB,
    "git@github.com-work:acme/widgets.git": HUB,
    "hub:acme/widgets": HUB,
    "https://github.com/mirrored/widgets": "github github.com mirrored/widgets",
    "https://github.corp.test:8443/acme/.github": "github github.corp.test:8443 acme/.github",
    "acme@acme.ghe.com:acme/widgets.git": "github acme.ghe.com acme/widgets",
    "ssh://git@gitlab.corp.test:2222/a/b/c.git": "gitlab gitlab.corp.test a/b/c",
    "git@code.test:a/b.git": "gitlab code.test:8443 a/b",
    "https://git.corp.test/acme/widgets": None,
    "https://notgithub.com/acme/widgets": None,
    "https://github.com/acme": None,
    "https://github.com/acme/{repo}": None,
    "https://github.com:port/acme/widgets": None,
    "/srv/github.com/acme/widgets.git": None,
    "file:///srv/acme/widgets.git": None,
    "helper::github.com/acme/widgets": None,
}


@pytest.fixture
def project_of(box, monkeypatch):
    monkeypatch.setattr(os, "environ", box.env)

    def read(url, kind=None):
        box.git("config", "remote.origin.url", url)
        project = project_of_remote(box.repo, "origin", kind)
        return project and f"{project.kind} {project.host} {project.path}"

    return read


def test_a_remote_names_its_project_in_every_form(box, project_of):
    box.env["GITLAB_HOST"] = "https://code.test:8443"
    box.git("config", "url.git@github.com:.insteadOf", "hub:")
    box.git("config", "url./srv/mirror/.insteadOf", "https://github.com/mirrored/")
    assert {url: project_of(url) for url in REMOTES} == REMOTES
    assert project_of("https://git.corp.test/a/b", "github") == "github git.corp.test a/b"
    assert project_of("https://github.corp.test/a/b", "gitlab") == "gitlab github.corp.test a/b"
    assert project_of("git@github.com:acme/widgets", "gitlab") == HUB
    assert project_of("/srv/acme/widgets", "github") is None
    with pytest.raises(AgisterError, match="no remote named 'upstream'"):
        project_of_remote(box.repo, "upstream")


@pytest.mark.skipif(not SSH, reason="needs ssh")
def test_an_ssh_alias_is_read_as_the_ssh_that_git_runs_reads_it(box, project_of):
    hosts = {"work": "ssh.github.com", "corp": "git.corp.test", "gitlab.corp.test": "127.0.0.1"}
    write(box.root, {"ssh": "".join(f"Host {a}\n HostName {h}\n" for a, h in hosts.items())})
    box.git("config", "core.sshCommand", f"{SSH} -F {box.root}/ssh")
    assert project_of("work:acme/widgets.git") == HUB
    assert project_of("git@corp:a/b") is None
    assert project_of("git@corp:a/b", "gitlab") == "gitlab git.corp.test a/b"
    assert project_of("git@gitlab.corp.test:a/b") == "gitlab gitlab.corp.test a/b"


@pytest.mark.parametrize(
    ("read", "url", "expected"),
    [
        (
            issue_at,
            " https://www.github.com/a/b/issues/7#issuecomment-1\n",
            "github github.com a/b",
        ),
        (issue_at, "https://code.test/a/issues/issues/7/?x=1", "github code.test a/issues"),
        (issue_at, "https://code.test:8443/a/b/c/-/work_items/7", "gitlab code.test:8443 a/b/c"),
        (issue_at, "https://gitlab.com/a/b/issues/7", "gitlab gitlab.com a/b"),
        (issue_at, "https://gitlab.com/groups/a/-/work_items/7", None),
        (issue_at, "https://github.com/a/b/pull/7", None),
        (issue_at, "https://github.com/a/../issues/7", None),
        (issue_at, "https://github.com/a/b/issues/7x", None),
        (issue_at, "docs/a/issues/7", None),
        (pull_request_at, "https://github.com/a/b/pull/7/files", "github github.com a/b"),
        (pull_request_at, "https://code.test/a/b/-/merge_requests/7/diffs", "gitlab code.test a/b"),
        (pull_request_at, "https://github.com/a/b/issues/7", None),
    ],
)
def test_a_web_address_names_its_project_and_number(read, url, expected):
    found = read(url)
    shown = found and f"{found.project.kind} {found.project.host} {found.project.path}"
    assert shown == expected
    assert found is None or found.number == 7
