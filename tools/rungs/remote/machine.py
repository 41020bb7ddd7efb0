"""A folder on a machine that ssh reaches."""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from rungs.errors import BadInputError

SSH_FAILED = 255
CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Machine:
    host: str
    directory: str
    user: str | None = None
    port: int | None = None
    key: Path | None = None
    ssh_options: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.host:
            raise BadInputError("name a host, or set REMOTE_HOST")
        if not re.fullmatch(r"(\w[\w.@-]*@)?[\w:][\w.:%-]*", self.host):
            raise BadInputError(f"{self.host!r} is not a host's name or address")
        if self.host.count(":") == 1:
            raise BadInputError(f"{self.host!r}: give the port with --port, the folder with --dir")
        if not self.directory:
            raise BadInputError("the remote directory is empty: name one with --dir")
        if self.key and not self.key.expanduser().is_file():
            raise BadInputError(f"the key {self.key} does not exist")
        for program, package in [("ssh", "openssh-client"), ("rsync", "rsync")]:
            if not shutil.which(program):
                raise BadInputError(f"{program} is not on PATH: install the package {package}")

    def __str__(self) -> str:
        return f"{self.host}:{self.directory}"

    @property
    def quoted_directory(self) -> str:
        """For the remote shell, which starts in the home folder."""
        path = re.sub(r"^~(/+|$)", "", self.directory)
        return shlex.quote(path if path.startswith("/") else f"./{path}")

    def ssh(self) -> list[str]:
        # ssh keeps the first value of an option, so the user's come before ours.
        command = ["ssh", *(f"-o{option}" for option in self.ssh_options)]
        command += [f"-oConnectTimeout={CONNECT_SECONDS}"]
        command += ["-l", self.user] if self.user else []
        command += ["-p", str(self.port)] if self.port else []
        command += ["-i", str(self.key.expanduser()), "-oIdentitiesOnly=yes"] if self.key else []
        return command

    def run(self, script: str, *, on_terminal: bool = False) -> int:
        """Runs a bash script as a login would, so that nvcc and CMake are on the usual PATH."""
        # Only with a terminal there does Ctrl-C reach the remote program.
        terminal = ["-t"] if on_terminal and sys.stdin.isatty() and sys.stdout.isatty() else []
        command = [*self.ssh(), *terminal, self.host, shlex.join(["bash", "-lc", script])]
        status = subprocess.run(command, stdin=None if terminal else subprocess.DEVNULL).returncode
        if status == SSH_FAILED:
            raise BadInputError(f"ssh could not reach {self.host}, or lost it")
        return status

    def path(self, relative: str) -> str:
        """How `copy` names a path inside the directory."""
        user, at, host = self.host.rpartition("@")
        return f"{user}{at}[{host}]:{relative}" if ":" in host else f"{self.host}:{relative}"

    def copy(self, source: str, target: str, *options: str) -> None:
        # Starting the remote rsync inside the directory keeps its name away from rsync's wildcards.
        inside = f"--rsync-path=cd {self.quoted_directory} && rsync"
        command = ["rsync", "--compress", "--rsh", shlex.join(self.ssh()), inside, *options]
        if status := subprocess.run([*command, "--", source, target]).returncode:
            raise BadInputError(f"rsync to or from {self} failed with status {status}")
