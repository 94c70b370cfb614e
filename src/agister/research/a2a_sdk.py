"""Load a module that needs the A2A SDK, which is an extra and is slow to import."""

import logging
import warnings
from importlib import import_module

from agister.common.advice import extra_advice
from agister.common.errors import AgisterError


def load_with_sdk(module: str) -> None:
    warnings.filterwarnings("ignore", "Legacy A2A tracing", DeprecationWarning)
    # The SDK logs a traceback, with the text, for each bad message. Its caller gets the error.
    logger = logging.getLogger("a2a")
    logger.handlers, logger.propagate = [logging.NullHandler()], False
    try:
        import_module(module)
    except ImportError:
        raise AgisterError("A2A needs the `a2a` extra", extra_advice("a2a")) from None
