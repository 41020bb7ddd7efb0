"""Runs shards on this machine: one at a time on each GPU."""

import queue
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from rungs.sweep.shards import Folder


def find_devices(bench: str) -> list[int]:
    """Asks the suite, which numbers the cards as CUDA_VISIBLE_DEVICES says. None counts as one."""
    count = 0
    while True:
        probe = [bench, f"--device={count}", "--require-gpu", "--list"]
        if subprocess.run(probe, capture_output=True).returncode != 0:
            return list(range(max(count, 1)))
        count += 1


def run_shards(folder: Folder, devices: list[int]) -> None:
    idle: queue.SimpleQueue[int] = queue.SimpleQueue()
    for device in devices:
        idle.put(device)

    def run(shard: int) -> None:
        device = idle.get()
        try:
            sys.stderr.write(f"shard {shard} on device {device}\n")
            folder.run(shard, f"--device={device}")
        finally:
            idle.put(device)

    with ThreadPoolExecutor(len(devices)) as pool:
        list(pool.map(run, folder.missing()))  # an interrupt cancels those not yet started
