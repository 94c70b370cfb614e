"""Workflows for the pages that show them, and for templates to run."""

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
SAY = {
    "description": f"Say some words. {MARKUP}",
    "input": {
        "params": {
            "words": {"description": f"what to say {MARKUP}"},
            "also": {"default": ["a", "b"], "description": "anything else"},
            "tone": {"default": MARKUP},
        },
        "values": {"words": {"source": "file", "path": "${param.words}"}},
    },
    "steps": [{"node": "say", "run": "cat", "stdin": "${value.words}", "access": "read-only"}],
}
SHAPES = """
    description: Every kind of step.
    steps:
      - {node: list, run: "git ls-files", access: read-only}
      - node: look
        parallel:
          steps:
            - {node: left, uses: process:p, agent: a}
            - {node: right, ask: What is wrong?, agent: a}
      - node: each
        for_each:
          in: steps.list.output.lines
          steps:
            - {node: inner, uses: workflow:say, with: {words: "${item}"}}
      - node: again
        repeat:
          max: 3
          until: loop.number > 1
          steps:
            - {node: edit, uses: process:edit, agent: a, if: loop.number < 3}
      - node: choose
        branch:
          - if: len(steps.list.output.lines) > 10
            steps: [{node: ok, approve: Is it too much?}]
          - steps: [{node: few, run: echo few, access: read-only}]
"""


def install_flows(box):
    box.one_call()
    box.settings(
        {
            "workflows/say.yaml": SAY,
            "workflows/shapes.yaml": SHAPES,
            "processes/edit.yaml": {"prompt": "p", "workspace": {"access": "read-write"}},
        }
    )
