"""Read a run's images once, before its first step, and keep them in its folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import BadValue, RunError, reason
from agister.common.files import digest, hex_of
from agister.common.images import MAX_IMAGE_BYTES, MAX_IMAGES, MAX_IMAGES_BYTES, checked_image
from agister.common.size_limits import TooLarge, read_limited
from agister.engine.images.given import GivenImage
from agister.engine.images.links import Links, Locate, left_out, linked_images
from agister.engine.inputs import InputSources, expand_home
from agister.record import events
from agister.record.model import RunImage
from agister.record.request import PinnedImage
from agister.record.run_folder import RunFolder


class _OwnText(NamedTuple):
    text: str
    folders: list[Path]
    may_leave_worktree: bool


def _own_texts(sources: InputSources, files: Mapping[Path, str]) -> Iterator[_OwnText]:
    """Yield what the caller wrote: each param, or the file that it names if a step reads that."""
    request, cwd = sources.request, Path(sources.request.cwd)
    for name, reach in request.image_params.items():
        if isinstance(value := request.params.get(name), str):
            path, is_free = cwd / expand_home(value), reach == "anywhere" and not request.confined
            if name not in request.text_params and path in files:
                yield _OwnText(files[path], [path.parent, cwd], is_free and path.is_file())
            else:
                yield _OwnText(value, [cwd], is_free)


def _links(sources: InputSources, own: _OwnText, locate: Locate) -> Links:
    inside = None if own.may_leave_worktree else sources.workspace.origin.root
    return linked_images(own.text, own.folders, inside, locate)


def image_files(sources: InputSources, files: Mapping[Path, str]) -> list[Path]:
    """List the linked images. Like a brief, they do not make the worktree unclean."""
    texts = _own_texts(sources, files)
    return [linked.path for own in texts for linked in _links(sources, own, Path).found]


def pin_images(
    sources: InputSources, files: Mapping[Path, str], reused: RunFolder | None
) -> list[GivenImage]:
    """Read and record the images of a run that starts anew. `files` are its input files' texts."""
    earlier = {given.image.name: given for given in _images_of(reused)} if reused else {}
    found = [_handed(pinned, earlier) for pinned in sources.request.images]
    for own in _own_texts(sources, files):
        links = _links(sources, own, sources.workspace.locate)
        for image, path in links.found:
            # A link with an escape is in no text as it is named, so every call gets that image.
            found.append(GivenImage(image, image.name if image.name in own.text else "", path))
        for name, warning in links.left_out.items():
            if (kept := earlier.get(name)) and kept.path and _was_untracked(kept.path, reused):
                found.append(kept)
                warning = f"{name} cannot be read, so the earlier run's copy is used"
            sources.recorder.warn_once(warning)
    return _record(sources, _within_limits(sources, found))


def carry_over_images(sources: InputSources, resumed: RunFolder) -> list[GivenImage]:
    """Keep the resumed run's images. No link is followed again: a step may have written it."""
    return _record(sources, _images_of(resumed))


def _was_untracked(path: Path, run: RunFolder | None) -> bool:
    """Whether the image was no part of that run's content, so that a checkout cannot have it."""
    place = run.record.in_place if run else None
    if place is None or not path.is_relative_to(place.path):
        return True
    return str(path.relative_to(place.path)) in place.set_aside


def _images_of(run: RunFolder) -> list[GivenImage]:
    return [
        GivenImage(
            checked_image(kept.name, run.read(kept.file.path, kept.file.digest)),
            kept.mention,
            Path(kept.path) if kept.path else None,
        )
        for kept in run.record.images
    ]


def _handed(pinned: PinnedImage, earlier: Mapping[str, GivenImage]) -> GivenImage:
    if (kept := earlier.get(pinned.name)) and digest(kept.image.data) == pinned.digest:
        return kept
    try:
        data = read_limited(Path(pinned.path), MAX_IMAGE_BYTES)
        if digest(data) == pinned.digest:
            return GivenImage(checked_image(pinned.name, data), "", None)
        why = f"{pinned.path} has changed"
    except TooLarge:
        why = f"{pinned.path} has changed"
    except OSError as error:
        why = reason(error)
    cause = f"the image {pinned.name[:200]} is not as it was pinned ({why})"
    raise RunError("input", cause, "restore that file", "make the request again")


def _within_limits(sources: InputSources, found: list[GivenImage]) -> list[GivenImage]:
    kept: list[GivenImage] = []
    for given in dict.fromkeys(found):
        size = sum(len(each.image.data) for each in (*kept, given))
        if len(kept) < MAX_IMAGES and size <= MAX_IMAGES_BYTES:
            kept.append(given)
        else:
            limits = f"is past the limit of {MAX_IMAGES} images, or of 14 MiB in all"
            error = BadValue(limits, "link to fewer, or scale them down")
            sources.recorder.warn_once(left_out(given.image.name, error))
    return kept


def _record(sources: InputSources, images: list[GivenImage]) -> list[GivenImage]:
    recorded = []
    for image, mention, path in images:
        name = f"artifacts/image-{hex_of(digest(image.data))[:16]}.{image.format}"
        if file := sources.recorder.write(name, image.data):
            recorded.append(RunImage(image.name, mention, str(path) if path else None, file))
    if recorded:
        sources.recorder.emit(events.ImagesPinned(recorded))
    return images
