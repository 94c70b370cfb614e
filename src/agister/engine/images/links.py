"""Find the local images that a person's own text links to.

An issue, a comment or a model's words could name any image on the disk, so no link in them is
followed, or none out of the worktree.
"""

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from agister.common.errors import BadValue
from agister.common.images import MAX_IMAGE_BYTES, MAX_IMAGES, Image, checked_image, too_large
from agister.common.size_limits import TooLarge, read_limited
from agister.common.text import one_line

_MAY_LINK = re.compile(r"!\[|<img\s", re.IGNORECASE)
_ADDRESS = re.compile(r"(?!file:)[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_SUFFIX = r"\.(?:png|jpe?g|gif|webp)"
# Markdown leaves these as text: a name such as `Screenshot (2).png`, and a wiki's `![[a.png]]`.
_IN_TEXT = re.compile(
    rf"!\[[^\[\]]*\]\(((?:[^()]|\([^()]*\)){{1,1000}}?{_SUFFIX})(?: +\"[^\"]*\")?\)"
    rf"|!\[\[([^\[\]|]+{_SUFFIX})(?:\|[^\[\]]*)?\]\]",
    re.IGNORECASE,
)

Locate = Callable[[Path], Path | bytes | None]


class LinkedImage(NamedTuple):
    image: Image
    path: Path


class Links(NamedTuple):
    """What came of a text's links."""

    found: list[LinkedImage]
    left_out: dict[str, str]  # a warning for each link that gave no image, by its target

    @property
    def images(self) -> list[Image]:
        return [linked.image for linked in self.found]


class _ImgTags(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.sources: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "img" and (source := dict(attrs).get("src")):
            self.sources.append(source)


def _targets(text: str) -> Iterator[str]:
    """Yield the target of each image, in order. Code and HTML comments have none."""
    if not _MAY_LINK.search(text):
        return
    from markdown_it import MarkdownIt  # slow to import

    class AsWritten(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return url

        def validateLink(self, url: str) -> bool:
            return True

    for block in AsWritten().parse(text):
        for token in block.children or [block]:
            if token.type == "image":
                yield str(token.attrs["src"])
            elif token.type == "text":
                for spaced, embedded in _IN_TEXT.findall(token.content):
                    if embedded or " " in spaced:  # without a space, its `!` was escaped
                        yield embedded or spaced
            elif token.type in ("html_block", "html_inline"):
                tags = _ImgTags()
                tags.feed(token.content)
                yield from tags.sources


def linked_images(
    text: str, folders: Sequence[Path], inside: Path | None = None, locate: Locate = Path
) -> Links:
    """Read the images that `text` links to. A relative link is tried in each of `folders`.

    With `inside`, only files in that worktree are read.
    """
    links = Links([], {})
    for number, target in enumerate(filter(None, dict.fromkeys(_targets(text)))):
        try:
            if len(links.found) == MAX_IMAGES or number == 5 * MAX_IMAGES:
                cause = f"no agent is given the image {one_line(target, 200)} or any after it"
                links.left_out[target] = f"{cause}; link to at most {MAX_IMAGES}"
                break
            links.found.append(_read(target, folders, inside, locate))
        except BadValue as error:
            links.left_out[target] = left_out(target, error)
    return links


def left_out(name: str, error: BadValue) -> str:
    return f"no agent is given the image {one_line(name, 200)}, which {error}"


def _read(target: str, folders: Sequence[Path], inside: Path | None, locate: Locate) -> LinkedImage:
    if _ADDRESS.match(target):
        raise BadValue("is an address, and is not fetched", "save it, and link to the file")
    written = re.sub(r"(?i)^file:(?://(?:localhost)?)?", "", target)
    as_url = unquote(re.split("[?#]", written)[0] or written)  # as in a.png?raw=true
    spellings = (unquote(written), as_url, written.replace("\\ ", " "), written.replace("\\", "/"))
    names = dict.fromkeys((written, *spellings))
    # Path.expanduser raises for ~nobody.
    paths = [f / os.path.expanduser(name) for f in folders for name in names]  # noqa: PTH111
    if inside and not (paths := [path for path in paths if _is_inside(path, inside)]):
        raise BadValue(f"is outside the worktree {inside}", "link to a copy in it")
    for path in paths:
        try:
            if (place := locate(path)) is not None:
                data = place if isinstance(place, bytes) else _bytes_of(place)
                return LinkedImage(checked_image(target, data), path)
        except BadValue:
            raise
        except (FileNotFoundError, NotADirectoryError, ValueError):  # a NUL names no file
            continue
        except OSError as error:
            why = (error.strerror or "").lower()
            raise BadValue(f"cannot be read ({why})", "link to a readable file") from None
    raise BadValue(f"does not exist (as {one_line(str(paths[0]), 300)})", "correct the link")


def _is_inside(path: Path, root: Path) -> bool:
    real = Path(os.path.realpath(str(path).replace("\0", "")))
    return real.is_relative_to(root) and ".git" not in map(str.lower, real.relative_to(root).parts)


def _bytes_of(path: Path) -> bytes:
    if not stat.S_ISREG(path.stat().st_mode):  # a pipe or a terminal would keep the run waiting
        raise BadValue("is not a regular file", "link to one")
    try:
        return read_limited(path, MAX_IMAGE_BYTES)
    except TooLarge:
        raise too_large() from None
