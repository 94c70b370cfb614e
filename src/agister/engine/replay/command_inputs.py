"""The former place of `workspace.command_inputs`."""

from agister.engine.workspace.command_inputs import PARTS

__all__ = ["PARTS"]
