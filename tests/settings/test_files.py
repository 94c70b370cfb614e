"""Settings as people save them, and the limits on a document."""

import codecs
import os

from support.settings import assert_exactly, binding, check, show

FILES = {
    "agents/{}.toml": 'runtime = "command"\ncommand = "cat"\ndescription = """\nCafé\n日本語"""\n',
    "processes/{}.yaml": (
        "# Écrit à la main.\nprompt: NAME\n\ninput:\n  instruction: >\n    Привет,\n    мир.\n\n"
        '    Encore.\nenv:\n  A: "one \\\n    two"\noutput: {schema: NAME}\n'
    ),
    "prompts/{}.md": "Réponds en français.\n\nمرحبًى 🙂\n",
    "schemas/{}.json": '{\n"description": "Größe"\n}\n',
}
WAYS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf16be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "trailing": lambda text: text.replace("\n", " \t\n").encode(),
    "blank tab": lambda text: text.replace("\n\n", "\n\t\n").encode(),
}


def test_however_they_are_saved_settings_give_the_same_message(box):
    box.home = box.root / "mön home"
    box.env["AGISTER_HOME"] = str(box.home)
    for name, save in WAYS.items():
        box.settings({f.format(name): save(t.replace("NAME", name)) for f, t in FILES.items()})
        script = 'cat > "$NOTES/$AGISTER_STEP"; echo "$A" >> "$NOTES/$AGISTER_STEP"; echo 1'
        box.files({f".agister/agents/{name}.yaml": {"command": ["sh", "-c", script]}})
    *nodes, join = (
        {"node": f"n{n}", "uses": f"process:{name}", "agent": name} for n, name in enumerate(WAYS)
    )
    box.settings({"workflows/été 1.yaml": {"fan_out": nodes, "join": join}})
    box.run(workflow="été 1")
    (message,) = {box.note(f"n{n}") for n in range(len(WAYS))}
    for text in ("Привет, мир.\nEncore.", FILES["prompts/{}.md"], "Größe", "one two"):
        assert text in message
    listed = box.cli("agent", "list", "--json").json
    assert {entry["description"] for entry in listed} == {"Café\n日本語"}


def test_numbers_and_booleans_are_their_text_as_typed_and_anchors_merge(box):
    box.one_call('echo "$V $BOND $YES $NO $TIME $TOML"; cat')
    box.settings(
        {
            "processes/p.yaml": """
                prompt: p
                timeout: 1h30m
                stale: {no_event: 90, no_output: 500ms}
                input:
                  params: {v: &v {default: 3.10}, w: {<<: *v, description: Merged.}}
                  values: {v: {source: param}, w: {source: param}}
                env: {<<: {V: 0, YES: true}, V: 1.10, BOND: 007, NO: no, TIME: 1:30}
            """
        }
    )
    box.files({".agister/processes/p.toml": "env.TOML = 2.50\nstale.no_output = 60\n"})
    box.files({".agister/workflows/w.yaml": "call: {with: {v: 0.50}}"})
    output = box.run().output
    assert "\n0.50\n" in output
    assert output.startswith("1.10 007 true no 1:30 2.50\n")
    assert "\n3.10\n" in output
    limits = show(box, "process", "p")["limits"]
    assert (limits["timeout"], limits["stale"]["no_event"]) == (5400, 90)


def test_clutter_is_passed_over_in_silence(box):
    box.one_call()
    clutter = (
        ".DS_Store",
        "README.md",
        "README",
        "w.yaml~",
        "w.yaml.bak",
        ".w.yaml.swp",
        "#w.yaml#",
    )
    for folder in ("", "workflows/", "prompts/", "skills/"):
        box.settings({folder + name: b"\0\xff" for name in clutter})
    box.settings({"workflows/readme.yaml": binding("p")})
    assert check(box, code=0)["warnings"] == []
    assert box.cli("workflow", "list").out.split() == ["readme", "w"]


def test_a_file_that_cannot_be_read_gets_its_cause(box):
    box.settings(
        {
            "agents/tab.yaml": b"runtime: codex\nenv:\n\tA: b\n",
            "agents/tabs.yaml": b"runtime: codex\nenv:\n  A: b\n\tB: c\n",
            "agents/nbsp.yaml": "runtime: codex\nenv:\n  A: b\n\xa0\xa0B: c\n".encode(),
            "agents/fence.yaml": "```yaml\nruntime: codex\n```\n",
            "agents/space.yaml": "runtime:\xa0codex\nmodel: m\n",
            "agents/curly.toml": "runtime = \u201ccodex\u201d\n",
            "schemas/fence.json": "```json\n{}\n```\n",
            "schemas/empty.json": "",
            "agents/colon.yaml": "runtime: codex\ndescription: note: this\n",
            "agents/brace.yaml": "runtime: codex\nenv: {A: ${param.a}}\n",
            "agents/tight.yaml": "runtime:codex\n",
            "agents/latin.yaml": b"runtime: codex\ndescription: caf\xe9\n",
            "agents/nobom.yaml": "runtime: codex\n".encode("utf-16-le"),
            "agents/escape.yaml": "runtime: codex\nmodel: \x1b[0m\n",
            "agents/tag.yaml": "runtime: !!python/name:os.getcwd\n",
            "agents/loop.yaml": "env: &a {A: *a}\n",
        }
    )
    (box.home / "agents/link.yaml").symlink_to("absent")
    os.mkfifo(box.home / "agents/pipe.yaml")
    assert_exactly(
        check(box)["problems"],
        "tab.yaml:3: -: is indented with a tab...spaces",
        "tabs.yaml:4: -: is indented with a tab",
        "nbsp.yaml:4: ...non-breaking",
        "fence.yaml:1: ...remove the Markdown",
        "space.yaml:1: ...non-breaking",
        "curly.toml:1: ...curly quotes",
        "fence.json:1: ...remove the Markdown",
        "empty.json:1: -: is empty",
        "colon.yaml:2: ...quote a value",
        "brace.yaml:2: ...quote a value that holds ${",
        "tight.yaml:1: ...a space after each colon",
        "latin.yaml:2: ...save it as UTF-8",
        "nobom.yaml:1: ...UTF-16 with no BOM",
        "escape.yaml:2: -: holds a control character",
        "tag.yaml:1: runtime: ...is not supported",
        "loop.yaml:1: env.A: *a names no anchor",
        "link.yaml:1: -: is not a regular file",
        "pipe.yaml:1: -: is not a regular file",
    )


def nested(depth):
    return "[" * depth + "]" * depth


def test_each_limit_is_a_refusal_that_names_it(box):
    box.one_call()
    laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    call = "call: {uses: process:p, agent: a}\n"
    box.settings(
        {
            "prompts/fits.md": "x" * 2**20,
            "workflows/fits.yaml": f"{call}output: {nested(63)}",
            "prompts/big.md": "x" * (2**20 + 1),
            "workflows/big.yaml": "#" * (2**20 + 1),
            "workflows/deep.yaml": f"{call}output: {nested(64)}",
            "workflows/abyss.yaml": f"output: {nested(400_000)}",
            "workflows/stacked.yaml": f"a: &a {nested(40)}\nb: {'[' * 40}*a{']' * 40}",
            "workflows/bomb.yaml": f"a0: &a0 x\n{laughs}",
            "workflows/echo.yaml": f"a: &a {'x' * 500_000}\nb: [{'*a,' * 50_000}]",
            "workflows/wide.yaml": f"output: [{'1,' * 100_000}]",
            "agents/abyss.toml": f"a = {nested(40_000)}",
            "agents/dots.toml": f"{'a.' * 400_000}a = 1",
            "agents/inline.toml": f"a = {{{'a.' * 40_000}a = 1}}",
            "agents/keys.toml": "".join(f"{n}.a.b.c.d = 1\n" for n in range(30_000)),
            "agents/wide.toml": f"a = [{'1,' * 400_000}]",
            "schemas/abyss.json": nested(400_000),
            "schemas/deep.json": f'{{"const": {nested(64)}}}',
        }
    )
    assert_exactly(
        check(box)["problems"],
        "big.md:...1 MiB",
        "big.yaml:...1 MiB",
        *(
            f"{name}:...depth limit of 64"
            for name in "deep.yaml abyss.yaml stacked.yaml abyss.toml dots.toml".split()  # noqa: SIM905
        ),
        "abyss.json:...depth limit of 64",
        "deep.json:...depth limit of 64",
        "bomb.yaml:...100,000 nodes",
        "wide.yaml:...100,000 nodes",
        "inline.toml:...depth limit of 64",
        "keys.toml:...100,000 nodes",
        "wide.toml:...100,000 nodes",
        "echo.yaml:...16 MiB of text",
    )


def test_an_input_over_the_limit_is_refused(box):
    box.one_call(input={"values": {"x": {"source": "file", "path": "../big"}}})
    (box.root / "big").write_bytes(b"x" * (16 * 2**20 + 1))
    error = box.run(code=3).error
    assert error["class"] == "input"
    assert "input x: it is over the limit of 16 MiB" in error["message"]
