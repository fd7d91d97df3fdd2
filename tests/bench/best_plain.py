"""A project's smallest plain build, and its smallest under a policy.

A result is the loaded bytes, the bytes of code, the seconds to build, and `ccgym check`'s faults.
"""

import shutil
import subprocess
import sys

from projects import building, code_bytes, loaded_bytes

TARGETS = {
    "x86-64": "",
    "AArch64": "--target=aarch64-linux-gnu",
    "Thumb": "--target=arm-linux-gnueabi -mthumb -mcpu=cortex-m4 -fno-pic -no-pie",
}
RIVALS = {
    "x86-64": ["-fno-omit-frame-pointer -momit-leaf-frame-pointer"],
    "AArch64": ["-fomit-frame-pointer", "-mno-outline", "-fomit-frame-pointer -mno-outline"],
    "Thumb": [],
}
LANGUAGES = {"C": "c-v1", "C++": "cpp-v1"}


def faults_of(plain, advised):
    done = subprocess.run(["ccgym", "check", plain, advised], capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    faults = done.stdout.splitlines()[:-1]
    sys.stderr.writelines(f"{fault}\n" for fault in faults)
    return len(faults)


def measure(recipe, flags, rivals, policies):
    """The best plain options, their result, and each policy's."""
    with building(recipe, f"-Oz -ffunction-sections -fdata-sections {flags}") as build:

        def result_of(options, policy=None):
            seconds = build.make(options, policy)
            twin, faults = build.folder / f"plain{options}", 0
            if policy:
                faults = faults_of(twin, build.program)
            else:
                shutil.copy(build.program, twin)
            return loaded_bytes(build.program), code_bytes(build.program), seconds, faults

        plain = {mode: result_of(mode) for mode in ("-fno-lto", "-flto=thin", "-flto")}
        mode = min(plain, key=plain.get)
        plain |= {f"{mode} {rival}": result_of(f"{mode} {rival}") for rival in rivals}
        best = min(plain, key=plain.get)
        advised = [min(result_of(options, one) for options in {mode, best}) for one in policies]
        return best, plain[best], advised


def change(ratio):
    return f"{100 * (ratio - 1):+.1f}%"
