"""Timing a launch from a cold cache, in short bursts with rests between them."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import torch

from rungs.peers.machine import Machine

Job = Callable[[], object]

MOST_LAUNCHES = 25
LONGEST_REST_SECONDS = 0.05
CPU_SWEEP_BYTES = 256 * 2**20
FIRST_HOLD_CYCLES = 2**22
LONGEST_HOLD_CYCLES = 2**30


class Sample(NamedTuple):
    time_us: float  # the median of its launches
    launches: int
    reading: dict[str, str]


class Timer:
    def __init__(self, machine: Machine) -> None:
        device = machine.device
        self.machine = machine
        self.on_gpu = device.type == "cuda"
        self.burst_us = 4_000 if self.on_gpu else 30_000
        self.hold_cycles = FIRST_HOLD_CYCLES
        sweep_bytes = CPU_SWEEP_BYTES
        if self.on_gpu:
            sweep_bytes = 3 * torch.cuda.get_device_properties(device).L2_cache_size
        self.sweep = torch.ones(sweep_bytes // 4, device=device)
        self.flush()  # loading its kernel later would wait for the hold

    def flush(self) -> None:
        """Fills the cache by reading. Writing would leave dirty lines for the launch to pay for."""
        self.sweep.sum()

    def launches_for(self, job: Job) -> int:
        (rough_us,) = self.times_us(job, 1)
        return max(1, min(int(self.burst_us / rough_us), MOST_LAUNCHES))

    def repetition(self, job: Job, launches: int) -> Sample:
        start = time.perf_counter()
        times_us = self.times_us(job, launches)
        reading = self.machine.reading()
        # As much rest as work keeps the card off its power cap.
        time.sleep(min(time.perf_counter() - start, LONGEST_REST_SECONDS))
        return Sample(statistics.median(times_us), launches, reading)

    def times_us(self, job: Job, launches: int) -> list[float]:
        if self.on_gpu:
            return self.gpu_times_us(job, launches)
        return [self.cpu_time_us(job) for _ in range(launches)]

    def cpu_time_us(self, job: Job) -> float:
        self.flush()
        start = time.perf_counter()
        job()
        return (time.perf_counter() - start) * 1e6

    def gpu_times_us(self, job: Job, launches: int) -> list[float]:
        """A spinning kernel holds the stream while Python queues the burst, to hide its latency."""
        while self.hold_cycles <= LONGEST_HOLD_CYCLES:
            held = new_event()
            spans = [(new_event(), new_event()) for _ in range(launches)]
            torch.cuda._sleep(self.hold_cycles)
            held.record()
            if launches > 1:
                job()  # an untimed lead-in
            for start, end in spans:
                self.flush()
                start.record()
                job()
                end.record()
            queued_in_time = not held.query()
            torch.cuda.synchronize()
            if queued_in_time:
                return [start.elapsed_time(end) * 1e3 for start, end in spans]
            self.hold_cycles *= 2
        self.hold_cycles = FIRST_HOLD_CYCLES
        raise RuntimeError("each launch waits for the GPU, as under a profiler, so it has no time")


def new_event() -> torch.cuda.Event:
    return torch.cuda.Event(enable_timing=True)
