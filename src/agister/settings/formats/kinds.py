"""The type that reads each kind of document."""

from agister.settings.formats import council
from agister.settings.formats import documents as d
from agister.settings.formats.goals import Goals
from agister.settings.formats.test import Test

TYPES: dict[str, type[d.Fields]] = {
    "agent": d.Agent,
    "process": d.Process,
    "workflow": d.Workflow,
    "council": council.Council,
    "verify": d.Verify,
    "brief": d.Brief,
    "runtime": d.Runtime,
    "test": Test,
    "service": d.Service,
    "goals": Goals,
    "blocks": d.Blocks,
    "layer": d.LayerOptions,
}
