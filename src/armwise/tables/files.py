"""Reaching a user's file: by path, through a pipe, or inside gzip."""

import gzip
import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from armwise.errors import ArmwiseError

FileName = str | os.PathLike[str]
STANDARD_INPUT = "-"


@dataclass(frozen=True)
class File:
    """A local file that can be read more than once, and a folder for temporary work."""

    label: str
    path: Path
    scratch: Path

    def starts_with(self, signature: bytes) -> bool:
        with self.path.open("rb") as stream:
            return stream.read(len(signature)) == signature

    @property
    def gzipped(self) -> bool:
        return self.starts_with(b"\x1f\x8b")

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """Open the file as UTF-8 text, with its line ends untouched."""
        opener = gzip.open if self.gzipped else open
        try:
            with opener(self.path, "rt", encoding="utf-8-sig", newline="") as stream:
                yield stream
        except UnicodeDecodeError:
            raise ArmwiseError(f'{self.label} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).') from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ArmwiseError(f"{self.label} is a damaged gzip file ({error}). Export it again.") from None


@contextmanager
def open_file(name: FileName) -> Iterator[File]:
    """Find the file `name`. Standard input ("-") and pipes are copied to a temporary file."""
    piped = name == STANDARD_INPUT
    label = "standard input" if piped else os.fspath(name)
    if "://" in label:
        raise ArmwiseError(f"{label} is a URL, and only local files are read. Download it first.")
    with TemporaryDirectory(prefix="armwise-") as scratch:
        path = Path(name).expanduser().absolute()
        try:
            with nullcontext(sys.stdin.buffer) if piped else path.open("rb") as stream:
                if piped or not path.is_file():
                    path = Path(scratch, "piped")
                    with path.open("wb") as copy:
                        shutil.copyfileobj(stream, copy)
        except OSError as error:
            raise ArmwiseError(f"Cannot read {label}: {error.strerror}. Check the path.") from None
        file = File(label, path, Path(scratch))
        if file.starts_with(b"PK\x03\x04"):
            raise ArmwiseError(f"{label} is an Excel workbook or a zip archive. Save the table as CSV.")
        yield file
