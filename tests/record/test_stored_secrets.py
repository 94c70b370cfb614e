"""Secret assignments stay out of stored logs, and work that is made from an output stays exact."""

import re
import shlex

import pytest

from agister.common.files import MIB
from agister.common.secrets.redactor import MARK, Redactor
from support.control import MENDED, WRITER, ask, command, mend, ran, resume, workflow
from support.secret_table import READABLE, SECRETS
from support.trees import tree

pytestmark = pytest.mark.slow

SECRET = "Tr0b$dor&3xyzzy"
SETTINGS = f'user = "me"\npassword = "{SECRET}"\n'
PRINT = 'cat "$NOTES/settings"'


@pytest.fixture(autouse=True)
def _settings(box):
    (box.notes / "settings").write_text(SETTINGS)


def holders(folder, secret=SECRET):
    return sorted(name for name, data in tree(folder).items() if secret.encode() in data)


def copy(source="steps.show.output.stdout"):
    return command("copy", 'cat >"$NOTES/copy"', stdin=f"${{{source}}}")


def copied(box):
    text = (box.notes / "copy").read_text()
    (box.notes / "copy").unlink()
    return text


def test_the_table_holds_in_a_stored_log(box):
    rows = [row for row in SECRETS if "cut off" not in row] + READABLE
    for number, row in enumerate(rows):
        (box.notes / f"row{number:03}").write_text(re.sub("[«»]", "", row) + "\n")
    workflow(box, command("show", 'cat "$NOTES"/row*'))
    done = box.run()
    expected = "".join(re.sub("(?s)«.*?»", MARK, row) + "\n" for row in rows)
    assert (done.folder / "artifacts/stdout-show.log").read_text() == expected
    assert (done.output["stdout"], done.output["redacted"]) == (expected, True)


def test_no_file_in_home_holds_what_commands_checks_and_agents_log(box):
    box.agent("a", f"cat >/dev/null; {PRINT} >&2; echo done")
    box.settings({"verifies/v.yaml": {"command": f"{PRINT}; false", "max_attempts": 2}})
    (box.notes / "json").write_text(f'{{"db": {{"password": "{SECRET}"}}, "n": 1}}')
    workflow(
        box,
        command("json", 'cat "$NOTES/json"', format="json"),
        command("fails", f"{PRINT}; {PRINT} >&2; false", on_failure="continue"),
        command("odd", f"{PRINT}; printf 'caf\\351'"),
        command("long", f"{PRINT}; seq 30000"),
        ask("edit", verify="verify:v", **WRITER, **{"if": "steps.json.output.exit_code == 0"}),
    )
    done = box.run(code=1)
    assert len(done.calls["edit"]["attempts"]) == 2
    assert done.calls["json"]["result"]["output"]["json"] == {"db": {"password": MARK}, "n": 1}
    assert (holders(box.home), SECRET in done.out + done.err) == ([], False)


def test_exec_passes_its_output_on_and_stores_it_redacted(box):
    assert box.cli("exec", "--", "sh", "-c", PRINT).out == SETTINGS
    assert holders(box.home) == []


SHOW = command("show", PRINT)
ROUTES = {
    "directly": [SHOW, copy()],
    "by lines": [SHOW, copy("'\\n'.join(steps.show.output.lines) + '\\n'")],
    "by a computed name": [SHOW, copy("steps['sh' + 'ow'].output.stdout")],
    "from a child": [{"node": "c", "uses": "workflow:child"}, copy("steps.c.output.stdout")],
    "from a loop": [
        {"node": "r", "repeat": {"max": 1, "until": "true", "steps": [SHOW]}},
        copy("steps.r.output.last.show.stdout"),
    ],
    "from the pass before": [
        {
            "node": "r",
            "repeat": {
                "max": 2,
                "until": "loop.number == 2",
                "steps": [copy("loop.previous.show.stdout") | {"if": "loop.number == 2"}, SHOW],
            },
        }
    ],
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_later_step_gets_the_text_as_it_was_printed(box, route):
    workflow(box, SHOW, name="child")
    workflow(box, *ROUTES[route])
    done = box.run()
    assert copied(box) == SETTINGS
    assert not [name for name in holders(done.folder) if name.endswith(".log")]


def test_a_diff_that_goes_through_an_output_still_applies(box):
    box.commit({"app.py": SETTINGS})
    box.commit({"app.py": SETTINGS + "port = 1\n"})
    undo = command("undo", "git apply -R", stdin="${steps.diff.output.stdout}", **WRITER)
    workflow(box, command("diff", "git diff HEAD~"), undo)
    box.run()
    assert (box.repo / "app.py").read_text() == SETTINGS


def test_a_resume_and_a_reuse_hand_on_the_exact_text_without_running_again(box):
    workflow(box, SHOW, command("unread", PRINT), command("gate", MENDED), copy())
    box.run(code=1)
    ran(box)
    mend(box)
    resumed = resume(box)
    assert (ran(box), copied(box)) == (["gate", "copy"], SETTINGS)
    workflow(box, SHOW, command("unread", PRINT), command("gate", "true"), copy())
    box.run("--reuse", resumed.id)
    assert (ran(box), copied(box)) == (["gate", "copy"], SETTINGS)


def test_a_redacted_output_is_not_reused_once_a_step_reads_it(box):
    workflow(box, SHOW)
    first = box.run()
    ran(box)
    workflow(box, SHOW, copy())
    second = box.run("--reuse", first.id)
    assert (ran(box), copied(box)) == (["show", "copy"], SETTINGS)
    assert "without its secrets" in second.events("REUSE_MISSED")[0]["reason"]


def test_a_resume_does_not_hand_on_a_redacted_output_and_its_advice_works(box):
    workflow(box, SHOW, command("copy", "false"))
    box.run(code=1)
    workflow(box, SHOW, copy())
    stopped = resume(box, code=None)
    assert stopped.code != 0
    assert not (box.notes / "copy").exists()
    box.cli(*shlex.split(re.search("`(.*)`", stopped.error["message"])[1])[1:])
    assert copied(box) == SETTINGS


def test_an_agents_answer_and_patch_are_exact_and_replay(box):
    box.agent("a", f'{PRINT} | tee app.py; echo "$AGISTER_STEP" >>"$NOTES/ran"')
    workflow(box, ask("edit", **WRITER))
    first = box.run()
    box.files({"app.py": None})
    ran(box)
    second = box.run("--reuse", first.id)
    assert (ran(box), (box.repo / "app.py").read_text()) == ([], SETTINGS)
    assert second.output.strip() == SETTINGS.strip()


def test_a_redacted_export_holds_no_part_of_a_value_that_a_step_wrote(box):
    env = {"PAIR_SECRET": "user4711abc\npass0815xyz", "SHORT_TOKEN": "ab1de\nfg2ij"}
    written = [re.sub("[«»]", "", row) for row in SECRETS]
    (box.notes / "rows").write_text("\n".join(written) + "\n")
    script = 'cp "$NOTES/rows" rows; echo "$PAIR_SECRET" >pair; echo "$SHORT_TOKEN" >short'
    workflow(box, command("write", script, **WRITER), command("show", "cat rows pair"), copy())
    done = box.run(env=env)
    (box.root / "shared").mkdir()
    box.cli("runs", "export", done.id, "--redact", "--to", box.root / "shared", env=env)
    parts = ["pass0815xyz", "user4711abc", "ab1de", "fg2ij", "horse", "xyzzy", "hunter2", "9f8e7d"]
    parts += ["swordfish", "second line", "second part", "passphrase", "4nyone", "9ood", "geheim"]
    assert [part for part in parts if not holders(done.folder, part)] == []
    assert {part: holders(box.root / "shared", part) for part in parts} == {p: [] for p in parts}


UNITS = ["token=", "token=${", 'token="', "TOKEN='", 'token=\\"', "token: |\n", "<token>", "key "]
UNITS += ["token: a ", 'secret="""x', "password=a.", "--token ", "Bearer ", "token=" + "a" * 300]


@pytest.mark.parametrize("unit", UNITS, ids=range(len(UNITS)))
def test_text_made_to_slow_redaction_does_not_hang_it(unit):
    """At this size a quadratic search would run for many minutes."""
    text = unit * (MIB // 2 // len(unit))
    assert SECRET not in Redactor({}).redact_all(f'{text}\n\n\'"""\nDB_PASSWORD={SECRET}\n')


def test_many_different_secrets_are_each_taken_out_everywhere_in_one_pass():
    text = "".join(f"API_TOKEN=v{n}x{n:07}\nsent v{n}x{n:07}.\n" for n in range(50_000))
    assert Redactor({}).redact_all(text) == f"API_TOKEN={MARK}\nsent {MARK}.\n" * 50_000
