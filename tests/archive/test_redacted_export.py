import hashlib
import json
import shutil
from pathlib import Path

import pytest

from agister.common.secrets.json_redactor import Scrubber
from support.box import Box, write
from support.control import WRITER, ask, command, workflow
from support.trees import tree

TOKEN, DECLARED, GIVEN, AMBIENT = "ghp_" + "a1" * 18, "declared42value", "open sesame", "in the air"
SECRETS = (TOKEN, DECLARED, GIVEN, AMBIENT)
ENV = {"SERVICE_TOKEN": AMBIENT}


@pytest.fixture(scope="module")
def made(tmp_path_factory, tools, template):
    """A run with secrets in every kind of file, and its redacted copy."""
    box = Box(tmp_path_factory.mktemp("secrets").resolve(), tools, template)
    box.agent("a", f"echo {TOKEN} {DECLARED} > conf; printf 'a\\0b' > blob; echo {TOKEN}")
    workflow(
        box,
        ask("edit", ask="Use ${param.password} and ${param.brief}", **WRITER),
        command("env", f"DB_PASSWORD={DECLARED} true"),
        input={"params": {"password": {}, "brief": {}}},
    )
    brief = f"{AMBIENT} {TOKEN}\n" + "A long brief.\n" * 200
    done = box.run("--text", f"password={GIVEN}", "--text", f"brief={brief}", env=ENV)
    exported = export(box, done.id, "shared", "--redact")
    return box, done.folder, box.root / "shared" / done.id, exported


def export(box, run, to, *flags, **options):
    (box.root / to).mkdir(exist_ok=True)
    return box.cli("runs", "export", run, "--to", box.root / to, *flags, env=ENV, **options)


def holders(folder, secrets=SECRETS):
    return {name for name, data in tree(folder).items() for s in secrets if s.encode() in data}


def test_no_file_of_a_redacted_copy_holds_a_secret_and_it_verifies_as_redacted(made):
    box, original, copy, _ = made
    kinds = {name.split("/")[0] for name in holders(original)}
    assert kinds == {"artifacts", "definitions", "patches", "events.jsonl", "record.json"}
    assert all(holders(original, [secret]) for secret in SECRETS)
    assert holders(copy) == set()
    assert "intact, redacted" in box.cli("runs", "verify", copy).out

    mark = box.cli("runs", "show", copy).json["redacted"]
    assert mark["head"] == json.loads((original / "record.json").read_text())["events"]["head"]
    before = tree(original)
    assert mark["changed"] == sorted(n for n, data in tree(copy).items() if before.get(n) != data)


def test_no_digest_of_a_changed_file_or_value_is_left_to_guess_from(made):
    _, original, copy, _ = made
    files = tree(original)
    texts = [GIVEN.encode(), *(files[name] for name in holders(original))]
    assert holders(copy, [hashlib.sha256(text).hexdigest() for text in texts]) == set()


def test_binary_patch_data_is_dropped_and_said(made):
    _, original, copy, exported = made
    assert b"GIT binary patch" in tree(original)["patches/edit.patch"]
    patch = (copy / "patches/edit.patch").read_text()
    assert "literal" not in patch
    assert "+[REDACTED] [REDACTED]" in patch
    assert "could not be inspected in artifacts/changes.patch, patches/edit.patch" in exported.err


def test_a_plain_export_names_the_files_with_secrets_and_copies_them_exactly(made):
    box, original, _, _ = made
    done = export(box, original.name, "plain", "--json")
    assert set(done.json["runs"][0]["secrets"]) == holders(original)
    assert "--redact" in done.err
    assert not [secret for secret in SECRETS if secret in done.out + done.err]
    assert tree(box.root / "plain" / original.name) == tree(original)
    assert "REFUSED" in export(box, original.name, "plain", "--redact", code=3).out


def test_an_export_is_a_source_and_redacting_again_changes_nothing(made):
    box, original, copy, _ = made
    assert "kept" in export(box, original.name, "shared", "--redact").out
    export(box, copy, "again", "--redact")
    assert tree(box.root / "again" / copy.name) == tree(copy)
    assert "warning" not in export(box, copy, "onward").err


def test_a_stray_file_is_left_out_and_a_damaged_run_is_not_made_to_look_whole(made):
    box, original, _, _ = made
    source = shutil.copytree(original, box.root / "renamed")
    write(source, {"notes.txt": "private"})
    assert "notes.txt" in export(box, source, "stray", "--redact").err
    assert "notes.txt" not in tree(box.root / "stray" / original.name)
    write(source, {"patches/edit.patch": "forged"})
    assert "patches/edit.patch" in export(box, source, "forged", "--redact", code=1).out
    assert tree(box.root / "forged") == {}


def test_a_redacted_copy_cannot_be_reused(made):
    box, _, copy, _ = made
    error = box.run("--reuse", copy, code=3).error
    assert error["class"] == "reuse"
    assert "redacted copy" in error["message"]


def test_json_stays_json_and_code_stays_code():
    scrub = Scrubber({"MY_KEY": "first line of the secret\nsecond line of the secret"}, set()).text
    value = {"a": "-----BEGIN PRIVATE KEY-----\nabc", "b": "x\nsk-" + "a" * 30, "apiKey": "x" * 9}
    cleaned = {"a": "[REDACTED]", "b": "x\n[REDACTED]", "apiKey": "[REDACTED]"}
    assert json.loads(scrub(json.dumps(value))) == cleaned
    assert scrub("+first line of the secret\n+second line of the secret") == (
        "+[REDACTED]\n+[REDACTED]"
    )
    code = 'token = self.read_token()\nkey = "something"\nAPI_KEY=${API_KEY}\npassword = given_word'
    assert scrub(code) == code


def test_a_stored_redacted_copy_is_still_known_as_one(box):
    (sample,) = (Path(__file__).parents[1] / "fixtures/redacted").iterdir()
    assert "intact, redacted" in box.cli("runs", "verify", sample).out
    assert "patches/write.patch" in box.cli("runs", "show", sample).json["redacted"]["dropped"]
