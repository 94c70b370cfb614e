"""Keep the images of a goal or a gate step, so that all of its runs are given the same ones."""

from collections.abc import Iterable
from pathlib import Path

from agister.common.files import digest, hex_of, write_atomically
from agister.common.images import Image
from agister.record.request import PinnedImage


def pin_images(folder: Path, images: Iterable[Image]) -> list[PinnedImage]:
    """Save each image under its digest in `folder`/images."""
    pinned = []
    for image in images:
        of_data = digest(image.data)
        path = folder.absolute() / "images" / f"{hex_of(of_data)}.{image.format}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(path, image.data, sync=True)
        pinned.append(PinnedImage(name=image.name, path=str(path), digest=of_data))
    return pinned
