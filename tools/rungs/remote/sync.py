"""Makes a remote folder a copy of the source tree."""

from pathlib import Path

from rungs.errors import BadInputError
from rungs.locate import checkout, is_source_tree
from rungs.remote.machine import Machine

# Syncing deletes what the tree lacks, so it only enters a folder that is empty or has this file.
MARK = ".rungs-copy"
EDITOR_FILES = ["*~", ".*.sw?", "#*#", ".#*", ".idea/", ".vscode/", ".cache/", ".DS_Store"]
NO_RSYNC, NO_FOLDER, NOT_OURS = 10, 11, 12


def source_tree() -> Path:
    """The checkout that holds the working directory, or else the one this package runs from."""
    here = Path.cwd()
    if root := next(filter(is_source_tree, [here, *here.parents]), None) or checkout():
        return root
    raise BadInputError("there is no tree to copy: run this inside a checkout of Rungs")


def claim_directory(machine: Machine) -> None:
    folder = machine.quoted_directory
    is_unused = '[ ! . -ef ~ ] && held=$(ls -A) && [ -z "$held" ]'
    status = machine.run(
        f"command -v rsync > /dev/null || exit {NO_RSYNC}; "
        f"cd && mkdir -p {folder} && cd {folder} || exit {NO_FOLDER}; "
        f"[ -f {MARK} ] || {{ {is_unused}; }} || exit {NOT_OURS}; "
        f"touch {MARK}"
    )
    problems = {
        NO_RSYNC: f"{machine.host} has no rsync: install it there",
        NOT_OURS: f"{machine} holds files that Rungs did not copy there: choose another --dir",
    }
    if status:
        raise BadInputError(problems.get(status, f"cannot write in {machine}"))


def sync(machine: Machine, root: Path) -> None:
    """What is excluded is neither sent nor deleted, so the remote build and results stay."""
    claim_directory(machine)
    excluded = [f"--exclude={pattern}" for pattern in [".git", f"/{MARK}", *EDITOR_FILES]]
    excluded.append(f"--exclude-from={root / '.gitignore'}")
    # By content and without times: a changed file must be newer than the remote build, even when
    # it is an older version or the two clocks disagree.
    how = ["--recursive", "--links", "--executability", "--checksum", "--delete"]
    machine.copy(f"{root}/", machine.path("./"), *how, *excluded)
