"""What Pi runs without. It has no deny rules: its users write extensions for that."""

from collections.abc import Iterator

from agister.runtimes.config import files
from agister.runtimes.protocol import LeftOut, Place


def left_out(place: Place) -> Iterator[LeftOut]:
    own = files.user_folder(place, "PI_CODING_AGENT_DIR", ".pi/agent")
    for folder in (own, *(folder / ".pi" for folder in files.project_folders(place))):
        for kind in ("extensions", "skills", "prompts"):
            for path in sorted(folder.glob(f"{kind}/*")):
                yield LeftOut(folder / kind, path.name, is_guard=kind == "extensions")
        file = files.read(folder / "settings.json", files.parse_jsonc)
        guards = [key for key in ("extensions", "packages") if file.values.get(key)]
        yield from files.report(file, () if folder == own else file.values, guards)
