"""A budget keeps the most useful tests, by the times in JUnit reports."""

from agister.guards.impact.times import Timing, timings_in

SECONDS = {"near": 3, "far": 2, "other": 4, "slow": 60, "red": 1}
PROJECT = {
    "a.py": "",
    "b.py": "",
    "middle.py": "import a\n",
    "tests/test_near.py": "import a\n",
    "tests/test_slow.py": "import a\n",
    "tests/test_far.py": "import middle\n",
    "tests/test_red.py": "import middle\n",
    "tests/test_other.py": "import b\n",
}


def test_a_budget_keeps_a_failing_test_and_each_files_nearest_and_names_the_rest(box):
    cases = "".join(
        f'<testcase classname="tests.test_{name}.TestIt" time="{seconds}">'
        f"{'<failure/>' if name == 'red' else ''}</testcase>"
        for name, seconds in SECONDS.items()
    )
    (box.notes / "ci.xml").write_text(f"<testsuite>{cases}</testsuite>")
    box.commit(PROJECT)
    words = ("impact", "--files", "a.py", "b.py", "--budget", "8s")
    found = box.cli(*words, "--json", "--junit", box.notes / "ci.xml").json
    assert found["tests"] == [f"tests/test_{name}.py" for name in ("near", "other", "red")]
    assert found["left_out"] == ["tests/test_far.py", "tests/test_slow.py"]
    assert (found["estimated_seconds"], found["issues"][0]["rule"]) == (8, "over-budget")
    assert "left out: tests/test_far.py, tests/test_slow.py" in box.cli(*words).out
    assert "is not XML" in box.cli(*words, "--junit", "README.md", code=64).err


def test_each_runners_report_is_read_for_its_files(tmp_path):
    (tmp_path / "report.xml").write_text(f"""<testsuites>
        <testsuite name="pytest">
          <testcase classname="tests.test_a" time="1"/><testcase classname="tests.test_a" time="2"/>
          <testcase classname="" name="tests.test_b" time="nan"><error/></testcase>
          <testcase classname="test_twice" time="9"/>
        </testsuite>
        <testsuite name="src/c.test.ts"><testcase classname="adds up" time="4"/></testsuite>
        <testcase classname="test" file="{tmp_path}/test/d.js" time="5"/>
        <testsuite><testcase classname="shop.CartTest" time="6"/></testsuite>
    </testsuites>""")
    expected = {
        "api/tests/test_a.py": Timing(3, False),
        "api/tests/test_b.py": Timing(0, True),
        "web/src/c.test.ts": Timing(4, False),
        "test/d.js": Timing(5, False),
        "src/test/java/shop/CartTest.java": Timing(6, False),
    }
    tests = [*expected, "x/test_twice.py", "y/test_twice.py"]
    assert timings_in(tmp_path / "report.xml", tests, tmp_path) == expected
