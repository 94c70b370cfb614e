"""A turn's images in the forms that the CLIs take."""

import base64
from pathlib import Path

from agister.common.images import Image
from agister.runtimes.coerce import Json
from agister.runtimes.protocol import TurnRequest


def as_files(turn: TurnRequest) -> list[Path]:
    """Write the images in the turn's scratch folder, which a sandbox shares, and list them."""
    paths = []
    for number, image in enumerate(turn.images, 1):
        paths.append(path := turn.scratch / f"image.{number}.{image.format}")
        path.write_bytes(image.data)
    return paths


def _base64(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def claude_message(turn: TurnRequest) -> Json:
    """Return the message as an event of Claude Code's stream-json input."""
    sources = (
        {"type": "base64", "media_type": i.media_type, "data": _base64(i)} for i in turn.images
    )
    blocks = [{"type": "image", "source": source} for source in sources]
    content = [*blocks, {"type": "text", "text": turn.message}] if blocks else turn.message
    return {"type": "user", "message": {"role": "user", "content": content}}


def acp_blocks(turn: TurnRequest) -> list[Json]:
    return [{"type": "image", "mimeType": i.media_type, "data": _base64(i)} for i in turn.images]
