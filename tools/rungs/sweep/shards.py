"""A sweep's folder, which is all of its state. `python -m` on this module runs one shard of it."""

import json
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from rungs.errors import BadInputError
from rungs.written_rows import read_rows


@dataclass(frozen=True)
class Job:
    command: list[str]  # rungs_bench and the user's flags
    directory: str  # where relative paths among those flags start
    shards: int

    def benchmarks(self, *flags: str) -> list[str]:
        command = [*self.command, *flags, "--benchmark_list_tests"]
        listed = subprocess.run(command, cwd=self.directory, capture_output=True, text=True)
        if listed.returncode != 0:
            raise BadInputError(listed.stderr.strip().removeprefix("rungs_bench: "))
        return listed.stdout.split()


@dataclass(frozen=True)
class Folder:
    """Shard N has N.log, N.plan and, only once it has finished, N.csv."""

    path: Path

    def file(self, shard: int, suffix: str) -> Path:
        return self.path / f"{shard}.{suffix}"

    def job(self) -> Job:
        return Job(**json.loads((self.path / "job.json").read_text()))

    def claim(self, job: Job) -> None:
        """Starts the sweep, or makes sure that this is the one begun here before."""
        record = self.path / "job.json"
        if not record.exists():
            record.write_text(json.dumps(asdict(job)))
        elif self.job() != job:
            raise BadInputError(
                f"{record} describes another sweep: repeat that, or change --output"
            )

    def missing(self) -> list[int]:
        return [shard for shard in range(self.job().shards) if not self.file(shard, "csv").exists()]

    def run(self, shard: int, *flags: str) -> None:
        job = self.job()
        own = [*flags, f"--shard={shard}/{job.shards}"]
        unfinished = self.file(shard, "unfinished")
        unfinished.unlink(missing_ok=True)
        with self.file(shard, "log").open("w") as log:
            try:
                self.file(shard, "plan").write_text("\n".join(job.benchmarks(*flags)))
                expected = set(job.benchmarks(*own))
            except BadInputError as error:
                print(error, file=log)
                return
            command = [*job.command, *own, f"--results={unfinished}"]
            status = subprocess.run(command, cwd=job.directory, stdout=log, stderr=log).returncode
            # A wrong rung gives status 1 and still has its row.
            ended = status in (0, 1) and unfinished.exists()
            if ended and {row["name"] for row in read_rows(unfinished)} == expected:
                unfinished.rename(self.file(shard, "csv"))
            elif status < 0:
                print(f"\nkilled by signal {-status}", file=log)

    def last_words(self, shard: int) -> str:
        log = self.file(shard, "log")
        lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
        return f"{lines[-1]} (see {log})" if lines else "it left no log"

    def merged(self) -> str:
        shards = range(self.job().shards)
        # A node without its GPU lists other benchmarks, and so cuts them up differently.
        for shard in shards:
            if self.file(shard, "plan").read_text() != self.file(0, "plan").read_text():
                raise BadInputError(
                    f"shards 0 and {shard} saw different benchmarks (a node without a GPU, or an "
                    f"edited shapes file?): compare their .plan files in {self.path}, delete the "
                    "odd ones' .csv, and run this again"
                )
        parts = [self.file(shard, "csv").read_text().partition("\n") for shard in shards]
        return f"{parts[0][0]}\n" + "".join(rows for _, _, rows in parts)


if __name__ == "__main__":
    Folder(Path(sys.argv[1])).run(int(sys.argv[2]))
