"""Split the YAML front matter from a Markdown file, as leniently as the agent CLIs do."""

import re
from contextlib import suppress
from typing import Any

_BLOCK = r"(?s)\A\ufeff?---[ \t]*\r?\n(.{0,65536}?)\r?\n---[ \t]*(?:\r?\n|\Z)"


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Return the fields, of which every scalar stays text, and the body."""
    import yaml  # slow to import

    if not (block := re.match(_BLOCK, text)):
        return {}, text
    body = text[block.end() :]
    with suppress(yaml.YAMLError, RecursionError):
        if isinstance(fields := yaml.load(block[1], yaml.BaseLoader), dict):
            return fields, body
    # Many a description holds an unquoted ": ".
    return dict(re.findall(r"(?m)^([\w-]+):[ \t]*(.*?)\r?$", block[1])), body
