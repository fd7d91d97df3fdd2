"""Datasets, lists of corpora and folders of IR."""

import dataclasses
import functools
import hashlib
import http.server
import io
import os
import re
import shutil
import subprocess
import tarfile
import threading
from pathlib import Path

import gymnasium
import pytest
from conftest import follow, play

import ccgym
from ccgym import datasets
from ccgym.datasets import archives
from ccgym.datasets.recipes import SPLITS, recipes_of


def ccgym_says(*words):
    return subprocess.run(["ccgym", *words], capture_output=True, text=True)


def test_the_catalogue_is_large_pinned_and_split_by_project():
    real = [*recipes_of("c-v1").values(), *recipes_of("cpp-v1").values()]
    assert len({one.name for one in real}) == len(real) >= 40
    assert sum(len(one.sources) for one in real) >= 2000
    assert all(re.fullmatch("[0-9a-f]{64}", one.sha256) and one.licence for one in real)
    for name in "mini-v1", "c-v1", "cpp-v1":
        splits = [set(ccgym.Dataset(name, split).projects) for split in SPLITS]
        assert all(splits) and sum(map(len, splits)) == len(recipes_of(name))


def test_a_released_dataset_never_changes():
    versions = [ccgym.Dataset(name).version for name in ("mini-v1", "c-v1", "cpp-v1")]
    assert versions == ["73a6e1c80201", "64d47179a9c9", "d29c85b87cfd"]
    assert ccgym.Dataset("programs-v1").version == "fa1d5a06366b"


@pytest.mark.parametrize(
    "project",
    [
        name if name == "lzfse" else pytest.param(name, marks=pytest.mark.slow)
        for name in recipes_of("programs-v1")
    ],
)
def test_each_program_has_a_workload_whose_count_repeats(project, llvm_plugin):
    module = f"{project}/{next(iter(recipes_of('programs-v1')[project].sources))}"
    options = {"dataset": "programs-v1", "split": "all", "modules": [module], "flags": "-O2"}
    counts = []
    for _ in range(2):
        with gymnasium.make("ccgym/Order-v0", reward="run-time", **options) as env:
            counts.append(env.reset()[1]["baseline"])
    assert counts[0] == pytest.approx(counts[1], rel=0.01) and counts[0] > 1_000_000
    with pytest.raises(ccgym.Error, match="aubio has no workload in c-v1"):
        gymnasium.make("ccgym/Order-v0", dataset="c-v1", split="test", reward="run-time")


def test_with_nothing_given_an_environment_builds_only_what_it_needs(
    llvm_plugin, monkeypatch, tmp_path
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with gymnasium.make("ccgym/Order-v0") as env:
        assert (env.corpus.name, env.corpus.split) == ("mini-v1", "train")
        _, info = env.reset(seed=0)
        assert env.step(env.action_names.index("mem2reg"))[4]["value"] < info["value"]
        built = {
            path.parent.name for path in tmp_path.glob("cache/ccgym/datasets/built/*/*/*.json")
        }
        assert info["module"].partition("/")[0] in built and len(built) <= 2
        with pytest.raises(ccgym.Error, match="is in the test split of mini-v1, and not in train"):
            env.reset(options={"module": ccgym.Dataset("mini-v1", "test").modules[0]})
        with pytest.raises(ccgym.Error, match=r"did you mean 'hiredis/sds\.o'"):
            env.reset(options={"module": "hiredis/sds.c"})


@pytest.mark.parametrize("name", ["Inline", "GccGate"])
def test_a_dataset_is_built_with_the_compiler_and_flags_that_are_asked_for(
    name, clang, llvm_plugin
):
    options = {"modules": ["hiredis/read.o"], "flags": "-O2", "reward": "object-size"}
    with gymnasium.make(f"ccgym/{name}-v0", **options) as env:
        info = play(env, follow)[1]
        assert env.decision.location.startswith("read.c:") == (name == "Inline")
    recipe = recipes_of("mini-v1")["hiredis"]
    command = [clang if name == "Inline" else "gcc", "-O2", *recipe.options, "-c", "read.c"]
    subprocess.run(
        [*command, "-o", Path("read.o").absolute()], cwd=archives.sources_of(recipe), check=True
    )
    assert info["baseline"] == int(subprocess.check_output(["size", "read.o"]).split()[6])


def test_csmith_is_endless_seeded_and_split(llvm_plugin, monkeypatch):
    monkeypatch.setattr(datasets.csmith, "_MOST_KEPT", 4)
    with gymnasium.make("ccgym/Order-v0", dataset="csmith-v1", split="validate", warm=1) as env:
        seen = [env.reset(seed=seed)[1] for seed in (1, 2, 3, 4, 5, 1)]
        assert len({info["module"] for info in seen}) == 5 and seen[0]["value"] == seen[-1]["value"]
        assert all(info["module"].endswith("1/main.o") for info in seen)
        with pytest.raises(ccgym.Error, match="is in the test split"):
            env.reset(options={"module": "20/main.o"})
    assert len(list(Path(os.environ["XDG_CACHE_HOME"]).glob("ccgym/datasets/csmith/*/*.json"))) <= 4


@pytest.fixture
def index(monkeypatch, tmp_path):
    """A package index of the test's own. Gives a function that publishes a project there."""
    Path("index/own").mkdir(parents=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "index")
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    archives._index.cache_clear()

    def publish(files):
        with tarfile.open("index/own/own-1.tar.gz", "w:gz") as archive:
            for name, text in files.items():
                member = tarfile.TarInfo(f"own-1/{name}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        digest = hashlib.sha256(Path("index/own/own-1.tar.gz").read_bytes()).hexdigest()
        facts = {"package": "Own", "archive": "own-1.tar.gz", "sha256": digest, "folder": "."}
        return dataclasses.replace(recipes_of("mini-v1")["hiredis"], **facts)

    yield publish
    server.shutdown()
    server.server_close()
    archives._index.cache_clear()


def test_an_index_may_have_a_password_and_redirect(index, monkeypatch):
    recipe = index({"a.c": "int a;"})
    Path("index/own").rename("index/moved")
    Path("index/moved/index.html").write_text('<a href="own-1.tar.gz">')
    url = os.environ["PIP_INDEX_URL"]
    monkeypatch.setenv("PIP_INDEX_URL", url.replace("//", "//user:s3cret@"))
    serve = http.server.SimpleHTTPRequestHandler.do_GET

    def guarded(request):
        if request.headers["Authorization"] != "Basic dXNlcjpzM2NyZXQ=":
            request.send_error(403)
        elif request.path == "/own/":
            request.send_response(302)
            request.send_header("Location", "/moved/")
            request.end_headers()
        else:
            serve(request)

    monkeypatch.setattr(http.server.SimpleHTTPRequestHandler, "do_GET", guarded)
    with pytest.raises(ccgym.Error, match="cannot fetch") as caught:
        archives.sources_of(dataclasses.replace(recipe, package="absent", archive="absent.tar.gz"))
    assert "s3cret" not in str(caught.value)
    assert (archives.sources_of(recipe) / "a.c").read_text() == "int a;"


def test_an_archive_comes_from_pips_index_and_must_be_the_pinned_one(index):
    recipe = index({"a.c": "int a;"})
    with pytest.raises(ccgym.Error, match=r"the index sent own-1\.tar\.gz with the wrong checksum"):
        archives.sources_of(dataclasses.replace(recipe, sha256="0" * 64))
    with pytest.raises(ccgym.Error, match=r"does not list it .*put that file in .*archives"):
        archives.sources_of(dataclasses.replace(recipe, archive="own-2.tar.gz"))
    assert (archives.sources_of(recipe) / "a.c").read_text() == "int a;"
    shutil.rmtree("index/own")
    assert (archives.sources_of(dataclasses.replace(recipe, name="again")) / "a.c").exists()
    Path("cache/ccgym/datasets/archives/own-1.tar.gz").write_text("cut short")
    with pytest.raises(ccgym.Error, match="delete it, and it is fetched again"):
        archives.sources_of(dataclasses.replace(recipe, name="third"))


def test_an_archive_writes_nothing_outside_its_folder(index):
    with pytest.raises(ccgym.Error, match="has a file outside its folder"):
        archives.sources_of(index({"../escaped": ""}))
    assert not list(Path().rglob("escaped"))


def test_the_command_lists_and_builds():
    assert re.search(r"^csmith-v1 .* endless$", ccgym_says("dataset").stdout, re.M)
    assert re.search(r"^hiredis +train +BSD", ccgym_says("dataset", "list", "mini-v1").stdout, re.M)
    folder = ccgym_says("dataset", "get", "mini-v1", "hiredis", "--flags", "-O1").stdout.strip()
    assert "sds.o" in ccgym.Corpus(folder).modules
    for words, status, message in [
        (["get", "mini"], 1, "did you mean 'mini-v1'"),
        (["get", "mini-v1", "hiredis", "--split", "test"], 1, "unknown project"),
        (["get", "mini-v1", "hiredis", "--flags=-fnonsense"], 1, "unknown argument: '-fnonsense'"),
        (["get"], 2, "say `list`"),
    ]:
        said = ccgym_says("dataset", *words)
        assert (
            said.returncode == status and message in said.stderr and "Traceback" not in said.stderr
        )


def test_a_list_of_corpora_is_one(corpus, gcc_corpus):
    for name in "a/corpus", "b/corpus":
        shutil.copytree(corpus, name)
    with gymnasium.make("ccgym/Inline-v0", corpus=["a/corpus", "b/corpus"]) as env:
        drawn = {env.reset(seed=seed)[1]["module"] for seed in range(40)}
        assert drawn == {
            f"{one}/corpus/{name}.o" for one in "ab" for name in ("left", "right", "sample")
        }
    with pytest.raises(ccgym.Error, match="capture them with one compiler"):
        ccgym.CompilerEnv([corpus, gcc_corpus])


def test_a_folder_of_unoptimised_ir_is_taken_at_oz(project, clang, llvm_plugin):
    Path("ir/sub folder").mkdir(parents=True)
    source, parse = project / "sample.c", ["-Oz", "-Xclang", "-disable-llvm-passes"]
    subprocess.run([clang, "-S", "-emit-llvm", source, "-o", "ir/sub folder/at O0.ll"], check=True)
    subprocess.run([clang, *parse, "-c", "-emit-llvm", source, "-o", "ir/parsed.bc"], check=True)
    subprocess.run([clang, "-Oz", "-c", source], check=True)
    Path("ir/broken.ll").write_text("not IR")
    said = ccgym_says("corpus", "ir", "-o", "made").stderr
    assert "broken.ll:1:1: error" in said and "2 modules in made, 1 skipped" in said
    Path("ir/broken.ll").unlink()
    for folder in "ir", "made":
        with gymnasium.make("ccgym/Gate-v0", corpus=folder) as env:
            sizes = {
                name: play(env, follow, options={"module": name})[1]["baseline"]
                for name in env.corpus.modules
            }
        assert sizes["parsed"] == int(subprocess.check_output(["size", "sample.o"]).split()[6])
        assert sizes["sub folder/at O0"] == pytest.approx(sizes["parsed"], rel=0.15)
    Path("ir/parsed.bc").rename("ir/renamed.bc")
    assert "renamed" in ccgym.Corpus("ir").modules
