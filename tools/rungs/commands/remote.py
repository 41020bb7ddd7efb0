from pathlib import Path
from typing import Annotated

import typer

from rungs.remote.bench import run_remotely
from rungs.remote.machine import Machine
from rungs.remote.sync import source_tree, sync

DEFAULT_DIRECTORY = "rungs-remote"

Host = Annotated[str, typer.Option(envvar="REMOTE_HOST", help="The machine, if no HOST is given.")]
User = Annotated[str | None, typer.Option(envvar="REMOTE_USER", help="The account there.")]
Directory = Annotated[
    str, typer.Option("--dir", envvar="REMOTE_DIR", help="The copy's folder, from the home folder.")
]
Port = Annotated[
    int | None, typer.Option(envvar="REMOTE_PORT", min=1, max=65535, help="Its ssh port.")
]
Key = Annotated[Path | None, typer.Option(envvar="SSH_KEY", help="The private key's file.")]
SshOptions = Annotated[
    list[str] | None, typer.Option("--ssh-option", "-o", help="For ssh, as in ProxyJump=gateway.")
]


def sync_command(
    name: Annotated[str, typer.Argument(metavar="[HOST]")] = "",
    host: Host = "",
    user: User = None,
    directory: Directory = DEFAULT_DIRECTORY,
    port: Port = None,
    key: Key = None,
    ssh_options: SshOptions = None,
) -> None:
    """Copy the tree to another machine.

    Build output and editor files stay behind.
    """
    machine = Machine(name or host, directory, user, port, key, ssh_options or [])
    root = source_tree()
    sync(machine, root)
    print(f"{machine} is a copy of {root}")


def remote(
    words: Annotated[list[str] | None, typer.Argument(metavar="[HOST] -- [FLAGS]...")] = None,
    host: Host = "",
    user: User = None,
    directory: Directory = DEFAULT_DIRECTORY,
    port: Port = None,
    key: Key = None,
    ssh_options: SshOptions = None,
) -> None:
    """Run the suite on another machine.

    It syncs, builds, runs rungs_bench with FLAGS, and fetches the results.
    """
    flags = list(words or [])
    if flags and not flags[0].startswith("-"):
        host = flags.pop(0)
    machine = Machine(host, directory, user, port, key, ssh_options or [])
    raise typer.Exit(run_remotely(machine, source_tree(), flags))


def register(app: typer.Typer) -> None:
    app.command("sync")(sync_command)
    app.command()(remote)
