"""The benchmark runs every case, and never calls a miss or an unknown a success."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
QUICK = ["--quick", "--cache"]
CASES = """
    help check steps content long parallel budget forks sandbox print reuse store silent list web
    impact route knowledge
"""


def python(box, *arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=CHECKOUT, env=box.env, capture_output=True, text=True)


def results(box):
    return json.loads((box.notes / "results.json").read_text())["cases"]


def with_case(box, row, worked="True", script="pass"):
    """Runs the benchmark on one case, which makes `row` from the `usage` of a Python script."""
    code = f"""if True:
        import sys
        from bench import __main__, cases
        from bench.measuring import Program, once
        from bench.report import Row, memory

        ballast = b"x" * 200_000_000

        def case(lab):
            program = Program([lab.python, "-c", {script!r}], lab.scratch, {{}}, lambda _: {worked})
            usage = once(program).usage
            yield {row}

        cases.CASES["mine"] = case
        sys.exit(__main__.main())
    """
    done = python(box, "-c", code, *QUICK, box.notes, "mine")
    (only,) = results(box)["mine"]
    assert f"| {only['verdict']} |" in done.stdout
    return done.returncode, only["verdict"], only["note"]


def test_every_case_is_measured_and_absent_peers_are_not_beaten(box):
    done = python(box, "-m", "bench", *QUICK, box.notes)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    cases = results(box)
    assert list(cases) == CASES.split()
    for row in (row for rows in cases.values() for row in rows):
        assert row["figures"], row["note"]
        assert row["targets"] or row["title"] == "`check` on the shipped examples"
        assert f"| {row['title']} |" in done.stdout
    assert [row["verdict"] for row in cases["steps"]] == ["UNMEASURED"] * 2

    home = box.notes / "store-20/.agister"
    stored = sorted(home.glob("runs/2*"))
    assert len(stored) == 20
    shown = box.cli("runs", "show", stored[-1].name, "--json", "--home", home)
    assert (stored[-1].name in shown.out, shown.err) == (True, "")


def test_a_peak_is_the_programs_own_and_a_miss_fails_the_benchmark(box):
    row = 'Row("Memory", {"it": usage}, [memory(usage, "under", 100)])'
    assert with_case(box, row) == (0, "met", "")
    assert with_case(box, row, script="b'x' * 150_000_000") == (1, "MISSED", "")


def test_a_program_that_fails_or_skips_its_work_gives_no_figure(box):
    row = 'Row("Memory", {"it": usage}, [memory(usage, "under", 100)])'
    code, verdict, note = with_case(box, row, worked="False")
    assert (code, verdict, "did not do its work" in note) == (1, "UNMEASURED", True)
    code, verdict, note = with_case(box, row, script="raise SystemExit(3)")
    assert (code, verdict, "exited 3" in note) == (1, "UNMEASURED", True)
