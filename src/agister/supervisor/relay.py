"""Pass a program's output on as it comes, and keep a log of it."""

import os
import select
import threading
from contextlib import suppress

from agister.common.processes.blocking import CHUNK, LAST_READS
from agister.supervisor.capture import BoundedLog


class Relay:
    """Copies in a thread, so that a slow reader delays the program but no timeout or cancel."""

    def __init__(self, target: int) -> None:
        self.log = BoundedLog()
        self.failure: OSError | None = None
        self._target = target
        self._source, self.inlet = os.pipe()
        self._ended, self._end = os.pipe()
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """The program has ended: pass on what is left, and wait for no more."""
        os.close(self.inlet)
        os.close(self._end)

    def wait(self, seconds: float) -> bool:
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def _relay(self) -> None:
        reads_left = LAST_READS
        try:
            while reads_left:
                ready = select.select([self._source, self._ended], [], [])[0]
                if self._source not in ready or not (chunk := os.read(self._source, CHUNK)):
                    break
                reads_left -= self._ended in ready
                self.log.feed(chunk)
                self._write(memoryview(chunk))
        except BrokenPipeError:
            pass  # closing the source tells the program, as in any pipeline
        except OSError as error:
            self.failure = error
        finally:
            os.close(self._source)
            os.close(self._ended)

    def _write(self, unwritten: memoryview) -> None:
        while unwritten:
            select.select([], [self._target], [])
            with suppress(BlockingIOError):
                unwritten = unwritten[os.write(self._target, unwritten) :]
