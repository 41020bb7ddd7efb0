"""The processor that the peers run on, described as rungs_bench describes it."""

import os
import re
from pathlib import Path
from typing import Any

import torch

# NVML's reasons that slow a busy card.
THROTTLE_REASONS = {
    0x04: "power_cap",
    0x08: "hardware_slowdown",
    0x20: "software_thermal",
    0x40: "hardware_thermal",
    0x80: "power_brake",
}


class Cpu:
    def __init__(self) -> None:
        cores = len(os.sched_getaffinity(0))
        asked = os.environ.get("RUNGS_THREADS", "")
        threads = min(int(asked) or cores, cores) if asked.isdecimal() else cores
        torch.set_num_threads(threads)
        model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
        self.device = torch.device("cpu")
        self.memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        self.columns = {"device": f"{model[1] if model else 'CPU'} ({threads} threads)"}

    def reading(self) -> dict[str, str]:
        return {}


class Gpu:
    def __init__(self) -> None:
        import pynvml

        self.device = torch.device("cuda")
        card = torch.cuda.get_device_properties(self.device)
        self.memory_bytes = card.total_memory
        self.columns = {"device": card.name, "cuda": str(torch.version.cuda)}
        self.nvml: Any = pynvml
        try:
            pynvml.nvmlInit()
            self.handle = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{card.uuid}")
            self.columns["driver"] = pynvml.nvmlSystemGetDriverVersion()
            self.reading()
        except pynvml.NVMLError:
            self.handle = None

    def reading(self) -> dict[str, str]:
        """The clock, and why it is held down, or nothing where NVML does not say."""
        if self.handle is None:
            return {}
        bits = self.nvml.nvmlDeviceGetCurrentClocksThrottleReasons(self.handle)
        reasons = [name for bit, name in THROTTLE_REASONS.items() if bits & bit]
        return {
            "sm_mhz": str(self.nvml.nvmlDeviceGetClockInfo(self.handle, self.nvml.NVML_CLOCK_SM)),
            "throttled": str(int(bool(reasons))),
            "throttle_reasons": "+".join(reasons),
        }


Machine = Cpu | Gpu
