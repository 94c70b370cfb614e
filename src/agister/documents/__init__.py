"""A council's deliverable, made from its record alone."""

from agister.documents.formats import deliverable, export, file_name, media_type, require_format

__all__ = ["deliverable", "export", "file_name", "media_type", "require_format"]
