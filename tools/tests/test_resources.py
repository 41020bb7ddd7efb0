import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from rungs.errors import BadInputError
from rungs.resources.gate import regressions
from rungs.resources.kernel import Kernel, read_kernels

SOURCE = """
__global__ void gather(const float4* in, const int* place, float* out) {
  float sums[64];
#pragma unroll
  for (int i = 0; i < 64; ++i) sums[i] = out[i];
  for (int step = 0; step < place[0]; ++step) {
    const float4 four = in[step];
    sums[PLACE] += four.x * four.y + four.z * four.w;
  }
#pragma unroll
  for (int i = 0; i < 64; ++i) out[i + threadIdx.x] = sums[i];
}

template <int kCount>
__global__ void __launch_bounds__(1024, BLOCKS) crowd(float* data, int steps) {
  float values[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) values[i] = data[i + threadIdx.x];
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) values[i] += values[i] * values[(i + 1) % kCount];
  }
#pragma unroll
  for (int i = 0; i < kCount; ++i) data[i + threadIdx.x] = values[i];
}
template __global__ void crowd<40>(float*, int);

__global__ void product(unsigned a, unsigned b, float* c) {
#if TENSOR_CORES
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%5},"
               "{%0,%1,%2,%3};" : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a), "r"(b));
#endif
}
"""


def build(folder, *defines):
    """A build folder as CMake leaves it, with one file in the library."""
    source = folder / "kernels" / "demo.cu"
    (folder / "rungs_kernels.dir").mkdir(parents=True)
    source.parent.mkdir()
    source.write_text(SOURCE)
    command = ["nvcc", "-lineinfo", "-gencode=arch=compute_80,code=sm_80", *defines]
    command += ["-c", str(source), "-o", "rungs_kernels.dir/demo.o"]
    subprocess.run(command, cwd=folder, check=True)
    entry = {"directory": str(folder), "file": str(source), "command": " ".join(command)}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    return folder


@pytest.mark.skipif(
    not all(map(shutil.which, ["nvcc", "cuobjdump"])), reason="needs nvcc and cuobjdump"
)
def test_the_gate_catches_a_run_time_index_a_spill_and_lost_tensor_cores(rungs, tmp_path):
    good = build(tmp_path / "good", "-DPLACE=3", "-DBLOCKS=1", "-DTENSOR_CORES=1")
    bad = build(tmp_path / "bad", "-DPLACE=place[step]", "-DBLOCKS=2", "-DTENSOR_CORES=0")
    record, worse = tmp_path / "resources.csv", tmp_path / "worse.csv"
    assert rungs("resources", good, "-o", record).status == 0
    crowd, gather, product = read_kernels(record)
    assert crowd.key == ("kernels/demo.cu", "crowd<40>", "sm_80")
    assert (crowd.ffma, crowd.stack_bytes, crowd.spill_bytes, product.hmma) == (40, 0, 0, 1)
    assert crowd.registers > 40
    assert gather.loads_128 > 0
    assert rungs("resources", good, "--check", record).status == 0

    outcome = rungs("resources", bad, "--check", record, "-o", worse)
    assert outcome.status == 1
    assert "gather (sm_80) has a stack frame of 256 bytes" in outcome.out
    assert "crowd<40> (sm_80) spills" in outcome.out
    assert "product (sm_80) lost its HMMA" in outcome.out
    gather = read_kernels(worse)[1]
    assert gather.spill_bytes == 0
    assert min(gather.local_loads, gather.local_stores) > 0


FAST = Kernel("kernels/a.cu", "fast<128>", "sm_90a", 168, 0, 0, 0, 0, 0, 4, 0, 0, 0)
LESSON = replace(FAST, name="lesson", hgmma=0, stack_bytes=64)


@pytest.mark.parametrize(
    ("current", "problem"),
    [
        ([replace(FAST, registers=200), LESSON], None),
        ([replace(FAST, name="fast<256>")], None),
        ([replace(FAST, name="fast<256>", hgmma=0, hmma=8)], "no new kernel there has its HGMMA"),
        ([replace(FAST, hgmma=0, hmma=8)], "lost its HGMMA"),
        ([FAST, replace(LESSON, name="newcomer")], "stack frame of 64 bytes, up from 0"),
        ([FAST, replace(LESSON, spill_bytes=8)], "spills 8 bytes"),
        ([FAST, replace(LESSON, architecture="sm_75")], None),
    ],
)
def test_what_the_gate_lets_through(current, problem):
    found = regressions([FAST, LESSON], current)
    assert [problem in line for line in found] == ([True] if problem else [])


def test_a_record_of_another_architecture_checks_nothing():
    with pytest.raises(BadInputError, match="sm_75"):
        regressions([FAST], [replace(FAST, architecture="sm_75")])
