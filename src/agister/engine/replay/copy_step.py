"""Copy a recorded step into this run, so that its folder does not depend on the earlier one."""

from pathlib import Path

from msgspec import structs

from agister.common.files import hex_of
from agister.engine.history import EarlierCall
from agister.engine.recorder import Recorder
from agister.engine.workspace.workspace import Workspace
from agister.record import events
from agister.record.model import Artifact, Call, Cost, Input, Spend
from agister.record.run_folder import RunFolder


def _copy_input(
    recorder: Recorder, root: Path, source: RunFolder, item: Input, step: str | None
) -> Input:
    place = source.record.in_place
    if item.path and place and Path(item.path).is_relative_to(place.path):
        here = root / Path(item.path).relative_to(place.path)
        item = structs.replace(item, path=str(here))
    if item.artifact is None:
        return item
    stem = item.artifact.removeprefix("artifacts/").removesuffix(".txt")
    data = source.read(item.artifact, item.digest)
    return structs.replace(item, artifact=recorder.save_input(stem, data, step))


def _own_files(call: Call) -> list[Artifact]:
    inputs = {item.artifact for item in call.inputs}
    listed = (kept for kept in call.result.artifacts.values() if kept.path not in inputs)
    turns = (artifact for turn in call.turns for artifact in (turn.message, turn.answer))
    return [artifact for artifact in (call.patch, call.history, *listed, *turns) if artifact]


def copy_recorded_step(recorder: Recorder, workspace: Workspace, recorded: EarlierCall) -> None:
    """Copy a step's files and record it as reused. Raises DamagedFile before recording any."""
    (call, source), root = recorded, workspace.origin.root
    files = {artifact: source.read(artifact.path, artifact.digest) for artifact in _own_files(call)}
    definitions = {
        d.digest: source.read(f"definitions/{hex_of(d.digest)}", d.digest) for d in call.definitions
    }
    for item in call.inputs:
        if item.artifact:
            source.read(item.artifact, item.digest)
    for artifact, data in files.items():
        recorder.journal.write(artifact.path, data)
    for name, data in definitions.items():
        recorder.journal.keep_definition(name, data)
    artifacts = {name: kept for name, kept in call.result.artifacts.items() if kept in files}
    copy = structs.replace(
        call,
        inputs=[_copy_input(recorder, root, source, item, call.step) for item in call.inputs],
        workspace=workspace.name,
        reused_from=source.record.run_id,
        made_by=call.made_by or source.record.run_id,
        saved=call.saved or Spend(call.result.cost, call.result.timing.seconds or 0.0),
        result=structs.replace(call.result, cost=Cost(), artifacts=artifacts),
    )
    recorder.emit(events.StepReused(copy), call.step)
