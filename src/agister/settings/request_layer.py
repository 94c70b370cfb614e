"""Settings that a request carries with it, read like a folder on disk."""

from collections.abc import Iterator, Mapping

from agister.common.exact_text import readable


class GeneratedPath:
    def __init__(self, files: Mapping[str, str], path: str = "") -> None:
        self._files, self._path = files, path

    def __str__(self) -> str:
        return f"request:{self._path}"

    def __truediv__(self, name: str) -> "GeneratedPath":
        return GeneratedPath(self._files, f"{self._path}/{name}".removeprefix("/"))

    @property
    def name(self) -> str:
        return self._path.rpartition("/")[2]

    def is_dir(self) -> bool:
        return any(self.iterdir())

    def is_file(self) -> bool:
        return self._path in self._files

    def iterdir(self) -> Iterator["GeneratedPath"]:
        start = f"{self._path}/".removeprefix("/")
        below = (name.removeprefix(start) for name in self._files if name.startswith(start))
        return (self / name for name in dict.fromkeys(name.partition("/")[0] for name in below))

    def is_executable(self) -> bool:
        return False

    def size(self) -> int:
        return len(self.read_bytes())

    def read_bytes(self) -> bytes:
        return readable(self._files[self._path]).encode()
