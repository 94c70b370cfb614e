"""A chain of no-op commands with LangGraph's default checkpointing. Prints the exit codes."""

import json
import operator
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


class State(TypedDict):
    codes: Annotated[list[int], operator.add]


def step(state: State) -> State:
    return {"codes": [subprocess.run(["/bin/sh", "-c", "true"], capture_output=True).returncode]}


count = int(sys.argv[1])
graph = StateGraph(State).add_sequence([(f"s{n}", step) for n in range(count)])
graph.add_edge(START, "s0")
with SqliteSaver.from_conn_string(str(Path.home() / "checkpoints.sqlite")) as saver:
    config = {"configurable": {"thread_id": os.urandom(8).hex()}, "recursion_limit": count + 1}
    print(json.dumps(graph.compile(checkpointer=saver).invoke({"codes": []}, config)["codes"]))
