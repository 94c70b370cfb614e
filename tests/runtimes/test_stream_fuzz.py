"""Seeded mutations of the captured streams: no parser may crash or hang on them."""

import json
import random
from pathlib import Path

import pytest

from agister.runtimes import adapter_named, protocol

pytestmark = pytest.mark.slow

CAPTURES = Path(__file__).parent.parent / "runtimes/captures"
FOLDERS = sorted(folder.name for folder in CAPTURES.iterdir() if folder.is_dir())
ODD = (
    None,
    True,
    -1,
    10**30,
    1.5e308,
    "",
    "x" * 5000,
    "\ud800\x00",
    [],
    {},
    [[]],
    [None],
    {"type": []},
)
ROUNDS = 400


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutated_event(dice, line):
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return line
    if found := list(places(event)):
        holder, key = dice.choice(found)
        if dice.random() < 0.25:
            del holder[key]
        else:
            holder[key] = dice.choice(ODD)
    return json.dumps(event).encode()


def mutated(dice, lines):
    lines = list(lines)
    for _ in range(dice.randint(1, 8)):
        at = dice.randrange(len(lines))
        line, cut = lines[at], dice.randint(0, len(lines[at]))
        lines[at : at + 1] = dice.choice(
            [
                *[[mutated_event(dice, line)]] * 6,
                [line[:cut]],
                [line[:cut] + dice.randbytes(8) + line[cut:]],
                [line, dice.choice(lines)],
                [b'{"a":' * 3000, line],
                [b""],
            ]
        )
    return lines


def what_the_agent_said(path):
    """A protocol's capture may hold both sides."""
    lines = path.read_bytes().splitlines()
    if not lines or not lines[0].startswith(b'{"dir"'):
        return lines
    entries = map(json.loads, lines)
    return [json.dumps(entry["msg"]).encode() for entry in entries if entry["dir"] == "agent"]


def turn(folder, dice):
    return protocol.TurnRequest(
        message="Work.",
        step="n",
        number=1,
        cwd=folder,
        scratch=folder,
        env={"HOME": str(folder)},
        command=("agent",),
        model=None,
        effort=None,
        primitives=("read-only",),
        granted=frozenset({"repository.read"}),
        schema=dice.choice([None, {"type": "object", "properties": {"n": {"type": "integer"}}}]),
        session=None,
        totals=dice.choice([None, protocol.Usage(0.1, 5, 5, 5)]),
        max_cost_usd=None,
        script=None,
    )


@pytest.mark.parametrize("name", FOLDERS)
def test_a_parser_gives_typed_signals_and_an_ending_for_any_stream(name, tmp_path):
    adapter = adapter_named({"claude": "claude-code"}.get(name, name))
    files = sorted(
        path for path in (CAPTURES / name).iterdir() if path.suffix in (".jsonl", ".txt")
    )
    streams = list(filter(None, map(what_the_agent_said, files)))
    dice = random.Random(name)
    for number in range(ROUNDS):
        (folder := tmp_path / str(number)).mkdir()
        exchange = adapter.start(turn(folder, dice))
        lines = mutated(dice, dice.choice(streams))
        for signal in (signal for line in lines for signal in exchange.read(line)):
            assert isinstance(signal, protocol.Signal)
            texts = (name for name, kind in type(signal).__annotations__.items() if kind is str)
            assert all(isinstance(getattr(signal, name), str) for name in texts), signal
        ending = exchange.finish(dice.choice([0, 1, -9]), "")
        assert ending.fault or isinstance(ending.answer, str)
        assert all(amount is None or 0 <= amount < 2**63 for amount in ending.usage), ending
