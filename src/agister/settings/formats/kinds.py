"""The type that reads each kind of document."""

from agister.settings.formats.agent import Agent
from agister.settings.formats.base import Fields
from agister.settings.formats.brief import Brief
from agister.settings.formats.council import Council
from agister.settings.formats.exec import ExecSettings
from agister.settings.formats.experiment import Experiment
from agister.settings.formats.goals import Goals
from agister.settings.formats.guards import Guards
from agister.settings.formats.mcp_server import McpServer
from agister.settings.formats.process import Process, Verify
from agister.settings.formats.runtime import Runtime
from agister.settings.formats.service import Blocks, LayerOptions, Service
from agister.settings.formats.test import Test
from agister.settings.formats.workflow import Workflow

TYPES: dict[str, type[Fields]] = {
    "agent": Agent,
    "process": Process,
    "workflow": Workflow,
    "council": Council,
    "verify": Verify,
    "brief": Brief,
    "runtime": Runtime,
    "test": Test,
    "experiment": Experiment,
    "mcp": McpServer,
    "service": Service,
    "goals": Goals,
    "exec": ExecSettings,
    "guards": Guards,
    "blocks": Blocks,
    "layer": LayerOptions,
}
