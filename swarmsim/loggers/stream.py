"""Samples on their way to disk, in bounded memory."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from swarmsim.errors import OutputError
from swarmsim.loggers import exits
from swarmsim.loggers.base import Logbook
from swarmsim.renderers.scene import Scene
from swarmsim.support.copies import Shared
from swarmsim.support.files import writing

BUFFER_BYTES = 8_000_000
_BYTES_PER_SCENE = 1500


class Stream(Shared):
    """One logger's samples in one simulator, on their way to its files."""

    def __init__(self, logbook: Logbook, write: Callable[["Stream"], None]) -> None:
        self._logbook, self._write = logbook, write
        self.folder: Path | None = None
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.samples: list[tuple[int, Scene]] = []  # each with the number of its episode
        self.parts, self._episode = 0, -1
        self._sizes: dict[Path, int] = {}  # of the files that grow, as of the last whole flush
        self._flushed, self._process = time.monotonic(), os.getpid()

    def __setstate__(self, content: dict[str, object]) -> None:
        """A copy starts files of its own, and leaves the samples so far to the original."""
        vars(self).update(content)
        self._start_afresh()

    def _notice_fork(self) -> None:
        if self._process != os.getpid():
            self._start_afresh()

    def begin_episode(self) -> None:
        self._notice_fork()
        self._episode += 1

    def add(self, scene: Scene, directory: Path, flush_seconds: float) -> None:
        self._notice_fork()
        self.folder, self._episode = self._logbook.folder(directory, scene), max(self._episode, 0)
        self.samples.append((self._episode, scene))
        exits.flush_at_exit(self.flush)
        size = _BYTES_PER_SCENE + sum(x.nbytes for x in scene.agents.values())
        overdue = time.monotonic() - self._flushed > flush_seconds
        if overdue or size * len(self.samples) > BUFFER_BYTES:
            self.flush()

    def flush(self) -> None:
        """One that fails or is interrupted can be repeated, and writes nothing twice."""
        self._notice_fork()
        if self.samples:
            self._grown = dict(self._sizes)
            try:
                self._write(self)
            except OutputError:
                exits.cancel(self.flush)  # the caller hears of it, and may try again
                raise
            self.samples, self.parts, self._sizes = [], self.parts + 1, self._grown
        exits.cancel(self.flush)
        self._flushed = time.monotonic()

    def path(self, name: str) -> Path:
        assert self.folder is not None
        return self.folder / name

    def append(self, name: str, text: str) -> None:
        """Add whole lines to a file, or nothing."""
        path = self.path(name)
        size, pending = self._sizes.get(path, 0), memoryview(text.encode())
        self._grown[path] = size + len(pending)
        with writing(path), path.open("ab", buffering=0) as file:
            file.truncate(size)
            try:
                while pending:
                    pending = pending[file.write(pending) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
