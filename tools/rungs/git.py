"""Asking git."""

import shutil
import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str) -> bytes:
    """What git prints, or nothing where there is no git or no repository."""
    if not shutil.which("git"):
        return b""
    command = ["git", "--literal-pathspecs", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    return b"" if done.returncode else done.stdout
