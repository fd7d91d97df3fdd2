"""Unpacking an archive into the cache, whole or not at all."""

import shutil
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from ccgym import programs
from ccgym.programs import Error, StrPath


def files_in_tar(path: StrPath) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(path) as tar:
        for member in tar:
            if member.isfile() and (file := tar.extractfile(member)):
                yield member.name, file


def place_in(top: Path, name: StrPath, archive: str) -> Path:
    if not (place := (top / name).resolve()).is_relative_to(top):
        raise Error(f"{archive} has a file outside its folder")
    return place


def put(place: Path, content: bytes) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    place.write_bytes(content)


def make_once(top: Path, fill: Callable[[Path], None]) -> None:
    """`fill` gets an empty folder, which then becomes `top`."""
    with programs.making(top):
        if not top.exists():
            draft = top.with_suffix(".part").resolve()
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            fill(draft)
            draft.rename(top)
