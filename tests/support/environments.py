"""Clean Python environments, made by uv so that one takes seconds."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def uv(*arguments):
    # Downloads are kept in uv's usual cache, not in the test's empty one.
    environment = {name: value for name, value in os.environ.items() if name != "XDG_CACHE_HOME"}
    environment.setdefault("UV_SYSTEM_CERTS", "true")  # As pip does, which matters behind a mirror or a proxy.
    done = subprocess.run([sys.executable, "-m", "uv", *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def environment_with(folder, *requirements):
    """The bin folder of a new environment."""
    uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder / "bin/python", *requirements)
    return folder / "bin"
