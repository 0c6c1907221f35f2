"""A file to read, on its own or inside a zip, packed with gzip or not."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from isal import igzip, isal_zlib

_DAMAGE: Any = (EOFError, igzip.BadGzipFile, isal_zlib.error, zlib.error, zipfile.BadZipFile)
_END_BYTES = 1 << 16


@dataclass(frozen=True)
class Source:
    """Holds no open handle, so it can be sent to another process."""

    path: Path
    member: str | None = None  # its name inside the zip at `path`

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name if self.member else self.path.name

    @property
    def folder(self) -> str:
        return str(self).removesuffix(self.name)

    @contextmanager
    def open(self) -> Iterator[io.BufferedIOBase]:
        """The unpacked bytes. Damage found while reading them raises a ValueError."""
        with _naming_damage(self), ExitStack() as stack:
            stream: Any = stack.enter_context(self.path.open("rb"))
            if self.member:
                stream = stack.enter_context(zipfile.ZipFile(stream).open(self.member))
            if self.name.lower().endswith(".gz"):
                stream = stack.enter_context(igzip.IGzipFile(fileobj=stream))
            yield stream

    def read_text(self) -> str:
        with self.open() as stream:
            try:
                return stream.read().decode("utf-8-sig")
            except UnicodeDecodeError:
                raise ValueError(f"{self} is not UTF-8 text: save it as CSV UTF-8.") from None

    def fingerprint(self) -> list[Any]:
        """Changes when the content does, without reading it all.

        Zip and gzip store a checksum of the content, so such files keep their fingerprint when
        they are copied or moved. Any other file is also known by when it was last changed.
        """
        if self.member:
            with zipfile.ZipFile(self.path) as archive:
                entry = archive.getinfo(self.member)
            return [self.name, entry.file_size, entry.CRC]
        status = self.path.stat()
        with self.path.open("rb") as file:
            head = file.read(_END_BYTES)
            file.seek(max(0, status.st_size - _END_BYTES))
            ends = [zlib.crc32(head), zlib.crc32(file.read())]
        changed = None if self.path.suffix.lower() == ".gz" else status.st_mtime_ns
        return [self.name, status.st_size, *ends, changed]


def list_sources(path: Path) -> list[Source]:
    """The files of a zip, or of a folder and the folders directly inside it; no hidden files."""
    if path.is_dir():
        sources = [Source(file) for file in [*path.glob("*"), *path.glob("*/*")] if file.is_file()]
    else:
        with _naming_damage(path), zipfile.ZipFile(path) as archive:
            sources = [Source(path, e.filename) for e in archive.infolist() if not e.is_dir()]
    return sorted((source for source in sources if not source.name.startswith(".")), key=str)


def as_source(path: str | Path | Source) -> Source:
    """The file at `path`, or the one file inside it if it is a zip."""
    if isinstance(path, Source):
        return path
    path = Path(path).expanduser()
    if path.is_dir():
        raise ValueError(f"{path} is a folder: give one recording, or use open_dataset.")
    if path.suffix.lower() != ".zip":
        return Source(path)
    inside = list_sources(path)
    if len(inside) != 1:
        raise ValueError(
            f"{path} holds {len(inside)} files: give one recording, or use open_dataset."
        )
    return inside[0]


@contextmanager
def _naming_damage(file: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(
            f"{file} is truncated or damaged ({error}). Copy or download it again."
        ) from error
