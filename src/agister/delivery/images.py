"""Keep the images of a goal or a gate step, so that all of its runs are given the same ones."""

from collections.abc import Iterable
from pathlib import Path

from agister.common.files import digest, hex_of, write_atomically
from agister.common.images import Image
from agister.engine.images.links import Links, linked_images
from agister.record.request import PinnedImage
from agister.worktree.git import find_repository


def images_of_request(text: str, file: Path | None, directory: Path, *, is_own: bool) -> Links:
    """Follow the links of a request that was read from `file`, or else given in `directory`.

    Those of a pipe, or of a text that is not the person's own, must stay in the worktree.
    """
    is_free = is_own and (file is None or file.is_file())
    repository = None if is_free or not directory.is_dir() else find_repository(directory.resolve())
    inside = None if is_free else repository.root if repository else directory.resolve()
    beside = [file.absolute().parent] if file else [Path.cwd()] if is_own else []
    return linked_images(text, [*beside, directory.absolute()], inside)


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
