"""What leaves a run is redacted again, and what is deleted is gone."""

import shutil

from support.box import write

SECRETS = ("paramsecret777", "metasecret12345", "hunter2hunter2")


def leaky_run(box, password=SECRETS[0]):
    script = 'echo "got $P and DB_PASSWORD=hunter2$N" >&2; exit 1'
    step = {"run": script, "env": {"P": "${param.db_password}", "N": "hunter2"}}
    box.settings({"workflows/w.yaml": {"input": {"params": {"db_password": {}}}, "steps": [step]}})
    flags = ("--param", f"db_password={password}", "--metadata", f"api_key={SECRETS[1]}")
    return box.run(*flags, code=1)


def test_a_value_under_a_secrets_name_leaves_by_no_card_diff_event_or_trace(box):
    other, run = leaky_run(box, "another9secret").id, leaky_run(box).id
    for words in (
        ["handoff", run],
        ["context"],
        ["diff", other, run],
        ["events", run],
        ["trace", run],
    ):
        said = box.cli("runs", *words, "--json").out
        assert "[REDACTED]" in said
        assert not [secret for secret in SECRETS if secret in said], words
    assert box.cli("runs", "list", "--json", "--search", SECRETS[0]).json == []


def test_a_deleted_runs_words_leave_the_index(box):
    box.cli("exec", "--label", "zebrauniqueword", "--", "true")
    box.cli("runs", "list")
    (index,) = box.home.glob("index/*.sqlite")
    assert b"zebraunique" in index.read_bytes()
    box.cli("runs", "delete", "last", "--yes")
    assert b"zebraunique" not in index.read_bytes()


def test_a_swapped_folder_and_a_gap_in_the_log_are_damage(box):
    first, second = (box.cli("exec", "--json", "--", "true") for _ in range(2))
    listed = box.cli("runs", "list", "--json", "--from", first.folder).json
    assert [entry["run_id"] for entry in listed] == [first.id]

    shutil.rmtree(second.folder)
    shutil.copytree(first.folder, second.folder)
    assert "another run" in box.cli("runs", "verify", second.id, code=1).out

    lines = (first.folder / "events.jsonl").read_bytes().splitlines(keepends=True)
    write(first.folder, {"events.jsonl": b"".join(lines[:2] + lines[3:])})
    for words in (["events"], ["events", "--at", 4], ["trace", "--json"]):
        assert "damaged" in box.cli("runs", *words, first.id, code=1).err
