"""The LLVM plugin's pause, from which `ccgym tune` forks its late trials."""

import os
import socket
import struct
import subprocess

import pytest

SOURCE = """
__attribute__((noinline)) static int inner(int x) { return x * x / 7; }
int named(int x) { return inner(x) ^ 3; }
int alias(int) __attribute__((alias("named")));
int first(int *p, int n) { int sum = 0; while (n--) sum += inner(p[n]); return sum; }
int second(int x) { return x > 4 ? inner(x) : named(-x); }
"""


def sizes(path):
    lines = subprocess.check_output(["nm", "-S", "--defined-only", path], text=True).splitlines()
    return {line.split()[-1]: int(line.split()[1], 16) for line in lines if len(line.split()) == 4}


@pytest.fixture
def command(clang, llvm_plugin, tmp_path):
    (tmp_path / "a.c").write_text(SOURCE)
    return [clang, "-Oz", "-ffunction-sections", "-c", tmp_path / "a.c", "-o", "-"]


def test_each_fork_gives_the_plain_code_of_the_functions_in_focus(command, llvm_plugin, tmp_path):
    plain, forked = tmp_path / "plain.o", tmp_path / "forked.o"
    plain.write_bytes(subprocess.check_output(command))
    ours, theirs = socket.socketpair()
    with ours, theirs, forked.open("wb") as output:
        compiler = subprocess.Popen(
            [*command, f"-fpass-plugin={llvm_plugin}"],
            stdout=output,
            pass_fds=[theirs.fileno()],
            env={**os.environ, "CCGYM_PAUSE": str(theirs.fileno())},
        )
        theirs.close()
        assert ours.recv(4) == bytes(4)

        def fork(names):
            output.truncate(0)
            os.lseek(output.fileno(), 0, os.SEEK_SET)
            ours.sendall(struct.pack("Q", len(names)) + names)
            assert ours.recv(4) == bytes(4)

        fork(b"second\0inner\0")
        assert "first" not in sizes(forked)
        assert all(sizes(forked)[name] == sizes(plain)[name] for name in ("second", "inner"))
        fork(b"")
        assert forked.read_bytes() == plain.read_bytes()
    assert compiler.wait() == 0
