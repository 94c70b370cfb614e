"""Real image files, and the images that a model was sent."""

import base64
import re
import struct
import zlib


def png(shade, side=8, pixels=None):
    """Return a grey square. Each shade gives other bytes."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = (b"\0" + (pixels(side) if pixels else bytes([shade]) * side) for _ in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    body = chunk(b"IDAT", zlib.compress(b"".join(rows)))
    return b"\x89PNG\r\n\x1a\n" + header + body + chunk(b"IEND", b"")


def images_in(text):
    """List the PNG and JPEG files that a JSON text holds as base64."""
    return list(map(base64.b64decode, re.findall(r'[",]((?:iVBORw0KGgo|/9j/)[\w+/=]+)"', text)))
