"""Fetching and unpacking a project's source archive. None of its own scripts is run."""

import ast
import dataclasses
import functools
import hashlib
import html.parser
import http.client
import re
import subprocess
import sys
import urllib.parse
import urllib.request
from pathlib import Path

from ccgym import programs, unpacking
from ccgym.datasets.recipes import Recipe
from ccgym.programs import Error


@functools.cache
def _index() -> str:
    """The one that pip would use, so that a mirror in its settings serves here too."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    asked = subprocess.run(command, capture_output=True, text=True)
    if asked.returncode:
        raise OSError(f"pip says which index to use, and {sys.executable} has no pip")
    settings = dict(line.split("=", 1) for line in asked.stdout.splitlines() if "=" in line)
    for section in ":env:", "download", "global":
        if url := ast.literal_eval(settings.get(f"{section}.index-url", "''")):
            return str(url).rstrip("/")
    return "https://pypi.org/simple"


class _Links(html.parser.HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.found: list[str] = []
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [value for name, value in attrs if (tag, name) == ("a", "href") and value]


def _opener_for(index: str) -> tuple[urllib.request.OpenerDirector, str]:
    """One that sends the URL's password to that host alone, and the URL without the password."""
    parts = urllib.parse.urlsplit(index)
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    passwords = urllib.request.HTTPPasswordMgrWithPriorAuth()
    if parts.username:
        user, word = (urllib.parse.unquote(one or "") for one in (parts.username, parts.password))
        host = f"{bare.scheme}://{bare.netloc}/"
        passwords.add_password(None, host, user, word, is_authenticated=True)
    return urllib.request.build_opener(
        urllib.request.HTTPBasicAuthHandler(passwords)
    ), bare.geturl()


def _read(opener: urllib.request.OpenerDirector, url: str, label: str) -> tuple[bytes, str]:
    """With the URL that any redirects led to."""
    content = bytearray()
    with opener.open(url, timeout=120) as response:
        while more := response.read(1 << 18):
            content += more
            programs.show_progress(f"fetching {label}: {len(content) / 1e6:.1f} MB")
        return bytes(content), response.url


def _download(recipe: Recipe) -> bytes:
    opener, index = _opener_for(_index())
    name = re.sub(r"[-_.]+", "-", recipe.package).lower()
    links, page = _read(opener, f"{index}/{name}/", recipe.package)
    for link in _Links(links.decode()).found:
        url = urllib.parse.urldefrag(urllib.parse.urljoin(page, link)).url
        if urllib.parse.unquote(urllib.parse.urlsplit(url).path).endswith(f"/{recipe.archive}"):
            return _read(opener, url, recipe.archive)[0]
    raise OSError("the index does not list it")


def _archive_of(recipe: Recipe) -> Path:
    path = programs.cache("datasets", "archives", recipe.archive)
    with programs.making(path):
        is_kept = path.exists()
        try:
            content = path.read_bytes() if is_kept else _download(recipe)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Error(
                f"cannot fetch {recipe.archive}: {getattr(error, 'reason', error)} (without a"
                f" network, put that file in {path.parent})"
            ) from None
        if hashlib.sha256(content).hexdigest() != recipe.sha256:
            raise Error(
                f"{path} has the wrong checksum (delete it, and it is fetched again)"
                if is_kept
                else f"the index sent {recipe.archive} with the wrong checksum"
            )
        if not is_kept:
            path.with_suffix(".part").write_bytes(content)
            path.with_suffix(".part").rename(path)
    return path


def _unpack(recipe: Recipe, top: Path) -> None:
    def put(path: Path, content: bytes) -> None:
        unpacking.put(unpacking.place_in(top, path, recipe.archive), content)

    for name, file in unpacking.files_in_tar(_archive_of(recipe)):
        if "/" in name:
            put(top / name.split("/", 1)[1], file.read())
    for name, other in recipe.copied.items():
        put(top / recipe.folder / name, (top / recipe.folder / other).read_bytes())
    for name, text in recipe.written.items():
        put(top / recipe.folder / name, f"{text}\n".encode())


def sources_of(recipe: Recipe) -> Path:
    """The folder in which its compiles run."""
    key = programs.digest(dataclasses.asdict(recipe))
    top = programs.cache("datasets", "sources", f"{recipe.name}-{key}")
    unpacking.make_once(top, functools.partial(_unpack, recipe))
    return top / recipe.folder
