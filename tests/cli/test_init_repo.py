import pytest
import yaml

from agister.operations.setting_up.detect_test_command import detect_test_command

VERIFY = ".agister/verifies/repo.yaml"
NPM = {"package.json": {"scripts": {"test": "node --test"}}}


def written(box):
    return yaml.safe_load((box.repo / VERIFY).read_text())


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": ".PHONY: test\nlint test: all\n\ttrue\n", **NPM}, "make test"),
        ({"tests/test_a.py": ""}, "python3 -m pytest"),
        (NPM, "npm test"),
        ({"Cargo.toml": ""}, "cargo test"),
        ({"go.mod": "module a\n"}, "go test ./..."),
    ],
)
def test_the_detected_command_is_written_at_the_root(box, files, command):
    box.files({**files, "deep/file": ""})
    done = box.cli("init", "--repo", stdin="yes\n", cwd=box.repo / "deep")
    assert command in done.out
    assert written(box)["command"] == command
    assert ("env" in written(box)) == ("pytest" in command)
    program = command.split()[0]
    assert (f"{program} is not installed" in done.err) == (program in ("npm", "cargo", "go"))
    assert ("warning" in done.err) == (program in ("npm", "cargo", "go"))
    assert not box.home.exists()


def test_it_warns_when_pytest_is_nowhere(box):
    box.files({"test_a.py": ""})
    box.program("python3", "exit 1")
    assert "neither on PATH nor importable" in box.cli("init", "--repo", "--yes").err
    assert written(box)["command"] == "python3 -m pytest"


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Makefile": b"\xef\xbb\xbfcheck:\r\n\ttrue\r\n"}, "make check"),
        ({"Makefile": "test := 1\n# test:\nunit-test:\n\techo test: 1\n"}, None),
        ({"package.json": {"scripts": {"test": 'echo "Error: no test specified"'}}}, None),
        ({"package.json": "[1", "go.mod": ""}, "go test ./..."),
        ({"package.json": {"scripts": ["test"]}}, None),
        ({**NPM, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"pyproject.toml": "[tool.pytest.ini_options]\n", "uv.lock": ""}, "uv run pytest"),
        ({"conftest.py": "", ".venv/bin/pytest": ""}, ".venv/bin/python -m pytest"),
        ({"conftest.py": "", "venv/bin/pytest": ""}, "venv/bin/python -m pytest"),
        ({"Makefile": "check:\n\truff check\n", "Cargo.toml": ""}, "cargo test"),
        ({".gitignore": "vendor\n", "vendor/test_a.py": ""}, None),
    ],
)
def test_detection_is_not_fooled_by_lookalikes(box, files, command):
    box.files(files)
    assert detect_test_command(box.repo) == command


def test_a_given_command_is_kept_exactly_and_verifies_a_run(box):
    command = """test "$(cat 'é: #1')" = ${UNSET:-done} && printf '\\n'"""
    box.files({"Cargo.toml": ""})
    box.cli("init", "--repo", "-y", "--dir", box.repo, "--command", command, cwd=box.root)
    box.commit()
    box.one_call(
        "echo done | tee 'é: #1'",
        session="resumable",
        verify="verify:repo",
        input={"values": {"revision": {"source": "git.revision", "rev": "HEAD"}}},
        workspace={"access": "read-write", "revision": "revision", "clean": True},
    )
    (attempt,) = box.run().call["attempts"]
    assert (attempt["run"]["command"], attempt["run"]["passed"]) == (command, True)


def test_an_existing_document_is_kept(box):
    box.files({".agister/verifies/repo.toml": 'command = "mine"\n'})
    assert "keep (exists)" in box.cli("init", "--repo", "--yes").out
    refused = box.cli("init", "--repo", "--yes", "--command", "true", code=64)
    assert "repo.toml exists, and init never overwrites; edit its command" in refused.err
    assert not (box.repo / VERIFY).exists()


def test_giving_the_same_command_again_is_no_error(box):
    box.cli("init", "--repo", "--yes", "--command", "echo é")
    assert "keep (exists)" in box.cli("init", "--repo", "--yes", "--command", "echo é").out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--repo", "--yes"], "--command"),
        (["--repo", "--command", "true"], "cancelled"),
        (["--repo", "--yes", "--command", "\udcff"], "not UTF-8"),
        (["--repo", "--dir", "nowhere"], "nowhere is not a directory"),
        (["--command", "true", "--yes"], "add --repo"),
    ],
)
def test_a_refusal_writes_nothing(box, args, message):
    assert message in box.cli("init", *args, code=64).err
    assert not (box.repo / ".agister").exists()
    assert not box.home.exists()


def test_outside_git_it_says_how_to_get_a_repository(box):
    done = box.cli("init", "--repo", "--yes", "--command", "true", cwd=box.notes, code=3)
    assert "git init" in done.err
    assert not list(box.notes.iterdir())
