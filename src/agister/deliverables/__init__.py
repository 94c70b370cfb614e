"""A council's deliverable, made from its record alone."""

from agister.deliverables.formats import deliverable, export, file_name, format_of, require_format

__all__ = ["deliverable", "export", "file_name", "format_of", "require_format"]
