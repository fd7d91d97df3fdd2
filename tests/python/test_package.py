import os
import site
import subprocess
import sys
from pathlib import Path

from conftest import ROOT


def test_a_wheel_runs_an_episode_away_from_the_checkout(corpus):
    pip = ["-m", "pip", "-q", "--disable-pip-version-check"]
    subprocess.run([sys.executable, *pip, "wheel", "--no-deps", ROOT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    python = os.path.abspath("venv/bin/python")
    (wheel,) = Path().glob("ccgym-*.whl")
    clean = {
        key: value for key, value in os.environ.items() if key not in ("CCGYM_BIN", "PYTHONPATH")
    }
    subprocess.run(
        [sys.executable, *pip, "--python", python, "install", "--no-deps", wheel],
        check=True,
        env=clean,
    )

    # NumPy and Gymnasium are borrowed, which saves installing them again.
    clean |= {"PYTHONPATH": site.getsitepackages()[0], "PATH": "/usr/bin:/bin"}
    command = [python, ROOT / "clients/python/examples/random_agent.py", corpus, "1"]
    assert "decisions" in subprocess.check_output(command, env=clean, text=True)
    subprocess.run(["venv/bin/ccgymd", "--check", "--policy", "example"], check=True)

    Path("venv/bin/ccgymd").unlink()
    lost = subprocess.run(command, env=clean, text=True, capture_output=True)
    assert "sudo make install" in lost.stderr or Path("/usr/bin/ccgymd").exists()
