"""Write a workflow to start from, and its test."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError, reason
from agister.engine.project import Project
from agister.operations.workflow_tests import nearest_layer
from agister.settings.files import Ref

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_WORKFLOW = """\
# Steps run in order, in your worktree. `check` finds the mistakes in this file, and costs nothing.
description: Make a change, then have it reviewed.

input:
  params:                   # given with --param task="..."; one with no default is required
    task: {description: what to change}

steps:
  - node: change            # the step's name
    ask: |                  # a prompt; ${...} reads a param, a value or an earlier step
      Make this change: ${param.task}
    agent: default          # or claude, codex, or one of your own
    # model: opus           # in place of the agent's own
    # effort: high
    access: read-write      # without this, an agent may only read

  # - node: test
  #   run: make test        # a shell command; the run fails if it does

  - node: review
    ask: |
      Review this change. The task was: ${param.task}

      ${value.diff}
    agent: default
    values:                 # taken when this step starts, so the diff has the change
      diff: {source: git.diff}
    output:
      schema:               # a JSON Schema; an answer that does not fit goes back for repair
        type: object
        properties:
          verdict: {type: string, enum: [approve, revise]}
          summary: {type: string}
        required: [verdict, summary]

# Other kinds of step: uses, repeat, parallel, for_each, best_of, branch and approve.

output: ${steps.review.output}
"""
_TEST = """\
# This runs the workflow in a scratch repository, with a script in place of each agent.
workflow: NAME
params: {task: Say hello}

script:                     # for each step that asks an agent, its answers
  change:
    - answer: Done.
      write: {hello.txt: hello}
  review:
    - when: "+hello"        # only if the prompt holds this text, as the diff does
      answer: {verdict: approve, summary: It says hello.}

# commands:                 # for each step with run, what happens in place of it
#   test: {exit_code: 0}

expect:
  output: {verdict: approve}
  files: {hello.txt: hello}
"""


class NewWorkflow(NamedTuple):
    name: str
    workflow: Path
    test: Path


def write_new_workflow(project: Project, home: Path, name: str) -> NewWorkflow:
    """Write both files, or neither. A name in any layer is refused, as the two would be merged."""
    if not _NAME.fullmatch(name):
        fix = "use up to 64 letters, digits, - and _, with no folder or suffix"
        raise AgisterError(f"{name!r} cannot name a workflow", fix, field="name")
    texts = {
        Ref("workflow", name): _WORKFLOW,
        Ref("test", name): _TEST.replace("NAME", json.dumps(name)),
    }
    for ref in texts:
        if document := project.settings.get(ref):
            where = "".join(f" ({source.path})" for source in document.sources[:1])
            cause = f"there is a {ref.kind} named {name} already{where}"
            raise AgisterError(cause, "give another name", field="name")
    layer = nearest_layer(project, home)
    written: list[Path] = []
    for ref, text in texts.items():
        path = layer / ref.file_name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                written.append(path)
                file.write(text)
        except OSError as error:
            for each in written:
                each.unlink()
            raise AgisterError(f"cannot write {path} ({reason(error)})", "clear its way") from None
    return NewWorkflow(name, *written)
