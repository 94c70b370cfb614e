"""What counts as an image for an agent, and the limits on images."""

import re
from typing import NamedTuple

from agister.common.errors import BadValue

# docs/reference/images.md states these. The size is 5 MiB as base64, the most that Anthropic takes.
MAX_IMAGE_BYTES = 3840 * 1024
MAX_IMAGES = 20
MAX_IMAGES_BYTES = 14 * 1024 * 1024  # all of a run's; under 20 MB as base64, which Gemini takes

_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBP",
}


class Image(NamedTuple):
    name: str  # the path or URL by which the text links to it
    data: bytes
    format: str  # also the suffix of its file

    @property
    def media_type(self) -> str:
        return f"image/{self.format}"


def too_large() -> BadValue:
    return BadValue("is over the limit of 3.75 MiB for an image", "scale it down")


def checked_image(name: str, data: bytes) -> Image:
    """Tell the format from the bytes, since a name can lie. Raises BadValue."""
    if len(data) > MAX_IMAGE_BYTES:
        raise too_large()
    for format, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return Image(name, data, format)
    raise BadValue("is not a PNG, JPEG, GIF or WebP image", "save it as one of those")
