"""The rules of `agister guard manifest`."""

from agister.guards.report import Rule

MISSING = Rule("output-missing", "error", "Agents and the other files expect it to be there")
STALE = Rule("output-stale", "error", "Agents would be told of what is gone, and not of the new")
EDITED = Rule("output-edited", "error", "An edited file no longer follows its sources")
FOREIGN = Rule("output-not-generated", "warning", "Someone else's file is neither kept nor checked")
IGNORED = Rule("output-ignored", "warning", "A file that git ignores reaches no clone")
LEFT_OVER = Rule("output-left-over", "warning", "An omitted file goes stale unnoticed")
BREAKS_SCHEMA = Rule("manifest-schema", "error", "Programs read the manifest by its schema")
UNREADABLE = Rule("source-unreadable", "warning", "What cannot be read is listed in part, or not")
NO_SUCH_PATH = Rule("manifest-path", "error", "A listed document must be in the repository")
BAD_URL = Rule("manifest-url", "error", "agenticweb.md takes only https addresses, with no login")
NO_URL = Rule("manifest-no-url", "warning", "agenticweb.md lists a capability by its address")
NO_DESCRIPTION = Rule("description-missing", "warning", "An agent chooses by the description")
UNUSED_EXCLUDE = Rule("exclude-unused", "warning", "A misspelt id publishes what it should hide")

RULES = (
    *(MISSING, STALE, EDITED, FOREIGN, IGNORED, LEFT_OVER, BREAKS_SCHEMA, UNREADABLE),
    *(NO_SUCH_PATH, BAD_URL, NO_URL, NO_DESCRIPTION, UNUSED_EXCLUDE),
)
