"""The type that reads each kind of document."""

from agister.settings import councils
from agister.settings import documents as d
from agister.settings.goals import Goals
from agister.settings.tests import Test

TYPES: dict[str, type[d.Fields]] = {
    "agent": d.Agent,
    "process": d.Process,
    "workflow": d.Workflow,
    "council": councils.Council,
    "verify": d.Verify,
    "brief": d.Brief,
    "runtime": d.Runtime,
    "test": Test,
    "service": d.Service,
    "goals": Goals,
    "blocks": d.Blocks,
    "layer": d.LayerOptions,
}
