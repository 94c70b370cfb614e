"""`workflow show` as a tree and as Mermaid."""

from agister.cli.terminal.step_tree import mermaid, tree
from agister.plan.step_view import StepView

WORKFLOW = """
    steps:
      - {node: list, run: 'echo "<a>" | sort'}
      - node: pick
        branch:
          - if: steps.list.output.exit_code == 0
            steps: [{node: both, parallel: {steps: [{uses: workflow:c}, {uses: workflow:c}]}}]
      - node: again
        repeat:
          max: 2
          until: loop.number == 2
          on_exhausted: continue
          steps: [{node: gate, approve: "Go on?", if: loop.number > 1}]
"""
TREE = """
  ├─ list: run echo "<a>" | sort (read-only)
  ├─ pick: branch
  │  └─ if steps.list.output.exit_code == 0
  │     └─ both: parallel; all must complete
  │        ├─ 1: workflow c
  │        │  └─ 1: run ls (read-only)
  │        └─ 2: workflow c (as above)
  └─ again: repeat at most 2 times, until loop.number == 2, then go on regardless
     └─ gate: approve: Go on?
          if  loop.number > 1
"""
CHART = """\
flowchart TD
  start([start])
  n1["list: run echo #34;#60;a#62;#34; #124; sort (read-only)"]
  n2{"pick: branch"}
  subgraph n3 ["both: parallel#59; all must complete"]
  subgraph n4 ["1: workflow c"]
  n5["1: run ls (read-only)"]
  end
  n6["2: workflow c (as above)"]
  end
  n7{{"again: repeat at most 2 times, until loop.number == 2, then go on regardless"}}
  n8{"loop.number #62; 1"}
  n9[/"gate: approve: Go on#63;"/]
  done([done])
  start --> n1
  n1 --> n2
  n2 -->|"if steps.list.output.exit_code == 0"| n5
  n2 -->|"if steps.list.output.exit_code == 0"| n6
  n5 --> n7
  n6 --> n7
  n2 -->|"none"| n7
  n7 -->|"each pass"| n8
  n8 -->|"yes"| n9
  n9 --> n7
  n8 -->|"no"| n7
  n7 -->|"done"| done
"""


def test_steps_are_drawn_as_a_tree_and_as_a_flowchart(box):
    box.settings({"workflows/w.yaml": WORKFLOW, "workflows/c.yaml": "steps: [{run: ls}]"})
    assert TREE in box.cli("workflow", "show", "w").out
    assert box.cli("workflow", "show", "w", "--mermaid").out == CHART


def test_a_kind_that_the_drawings_do_not_know_is_drawn_from_its_view():
    entrants = [StepView(name, {}, kind="command") for name in ("hare", "tortoise")]
    steps = [StepView("first to end", {}, entrants, layout="together", kind="race", node="r")]
    assert [*tree(steps, lambda _: [])] == ["└─ r: first to end", "   ├─ hare", "   └─ tortoise"]
    chart = mermaid(steps)
    assert 'subgraph n1 ["r: first to end"]' in chart
    assert chart.endswith("start --> n2\n  start --> n3\n  n2 --> done\n  n3 --> done")
