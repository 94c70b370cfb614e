"""Command steps."""

from support.steps import statuses, walk

AWKWARD = 'it\'s "x" $(touch pwned) `touch pwned` ${HOME} \\n\n; touch pwned\né' + "x" * 50_000


def test_a_command_gives_its_streams_lines_and_json_and_values_never_reach_the_shell(box):
    (box.repo / "sub").mkdir()
    done = walk(
        box,
        r"""
        input: {params: {text: {}}}
        steps:
          - node: streams
            run: printf 'a b\r\n\nc\fd'; echo oops >&2; exit 3
            check: false
          - {node: silent, run: cat}
          - {node: data, run: 'echo ''{"items": [1, "two"]}''', format: json}
          - {node: no-data, run: echo usage; exit 2, format: json, check: false}
          - {node: by_env, run: 'printf %s "${TEXT}"', env: {TEXT: "${param.text}"}}
          - {node: by_stdin, run: cat, stdin: "${steps.by_env.output.stdout}"}
          - node: typed
            run: echo "$LIST $CODE $LITERAL $AGISTER_STEP $AGISTER_RUN_ID $(pwd)"
            env:
              LIST: ${steps.data.output.json.items}
              CODE: ${steps.streams.output.exit_code}
              LITERAL: $${x}
        output:
          streams: ${steps.streams.output}
          silent: ${steps.silent.output.lines}
          json: ["${steps.data.output.json.items}", "${steps['no-data'].output.json}"]
          text: ${steps.by_stdin.output.stdout}
          typed: ${steps.typed.output.lines[0]}
        """,
        *("--param", f"text={AWKWARD}"),
        cwd=box.repo / "sub",
    )

    assert done.output == {
        "streams": {
            "exit_code": 3,
            "stdout": "a b\r\n\nc\fd",
            "stderr": "oops\n",
            "lines": ["a b", "", "c\fd"],
            "json": None,
        },
        "silent": [],
        "json": [[1, "two"], None],
        "text": AWKWARD,
        "typed": f'[1, "two"] 3 ${{x}} typed {done.id} {box.repo}',
    }
    assert box.git("status", "--porcelain") == ""
    assert (done.folder / "artifacts/stderr-streams.log").read_text() == "oops\n"
    assert done.calls["streams"]["kind"] == "command"


def test_each_way_that_a_command_fails_has_its_class_and_says_why(box):
    done = walk(
        box,
        r"""
        steps:
          - node: all
            parallel:
              require: any
              steps:
                - {node: exits, run: echo no such table >&2; exit 4}
                - {node: killed, run: kill -9 $$}
                - {node: prose, run: echo hello, format: json}
                - {node: slow, run: sleep 60, timeout: 50ms, check: false}
                - {node: vast, run: "true", env: {BIG: "${'x' * 90000}${'x' * 90000}"}}
                - {node: bytes, run: printf 'a\377\000b'}
        """,
    )

    errors = {entry["node"]: entry["error"] for entry in done.output}
    assert {node: error and error["class"] for node, error in errors.items()} == {
        "exits": "command",
        "killed": "command",
        "prose": "invalid_output",
        "slow": "timeout",
        "vast": "input",
        "bytes": None,
    }
    assert "no such table" in errors["exits"]["message"]
    assert "printed no JSON" in errors["prose"]["message"]
    assert "timeout of 50ms" in errors["slow"]["message"]
    assert "pass it by stdin" in errors["vast"]["message"]
    assert done.output[0]["output"]["exit_code"] == 4
    assert done.output[-1]["output"]["stdout"] == "a\ufffd\0b"


def test_a_writing_command_may_commit_a_reader_is_warned_and_a_failure_ends_the_run(box):
    box.one_call("git log --format=%s -1", workspace={"clean": True})
    done = walk(
        box,
        """
        steps:
          - {node: save, run: echo a > a && git add a && git commit -qm Saved, access: read-write}
          - {node: look, uses: process:p, agent: a}
          - {node: stray, run: echo b > b}
          - {node: fails, run: exit 7}
          - {node: never, run: touch never}
        """,
        code=1,
    )

    assert (done.error["class"], done.error["step"]) == ("command", "fails")
    assert "never" not in statuses(done)
    assert done.calls["look"]["result"]["output"].strip() == "Saved"
    assert done.calls["look"]["head"] == box.git("rev-parse", "HEAD")
    assert done.json["files_changed"] == ["a", "b"]
    (warning,) = done.json["warnings"]
    assert warning.startswith("stray:")
    assert "access: read-write" in warning
