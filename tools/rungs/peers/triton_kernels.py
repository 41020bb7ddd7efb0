"""The Triton peers. Each launcher takes the inputs, then the output, all contiguous."""

# Triton has no type information, so mypy cannot see through its decorator.
# mypy: disable-error-code="misc, untyped-decorator"

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

ELEMENTWISE_BLOCK = 1024
LONGEST_HELD_ROW = 32768


@triton.jit
def vector_add_kernel(
    a: tl.tensor, b: tl.tensor, output: tl.tensor, count: tl.tensor, block: tl.constexpr
) -> None:
    i = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    inside = i < count
    tl.store(output + i, tl.load(a + i, inside) + tl.load(b + i, inside), inside)


def vector_add(a: torch.Tensor, b: torch.Tensor, output: torch.Tensor) -> None:
    grid = (triton.cdiv(len(a), ELEMENTWISE_BLOCK),)
    vector_add_kernel[grid](a, b, output, len(a), ELEMENTWISE_BLOCK)


@triton.jit
def tanh_kernel(x: tl.tensor, output: tl.tensor, count: tl.tensor, block: tl.constexpr) -> None:
    i = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    inside = i < count
    tl.store(output + i, libdevice.tanh(tl.load(x + i, inside)), inside)


def tanh(x: torch.Tensor, output: torch.Tensor) -> None:
    tanh_kernel[(triton.cdiv(len(x), ELEMENTWISE_BLOCK),)](x, output, len(x), ELEMENTWISE_BLOCK)


@triton.jit
def held_softmax_kernel(
    x: tl.tensor,
    output: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    block_rows: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """A program holds whole rows in registers, and reads them once."""
    row = tl.program_id(0).to(tl.int64) * block_rows + tl.arange(0, block_rows)[:, None]
    column = tl.arange(0, block)[None, :]
    inside = (row < rows) & (column < columns)
    logits = tl.load(x + row * columns + column, inside, -float("inf"))
    weights = tl.exp(logits - tl.max(logits, 1, keep_dims=True))
    tl.store(output + row * columns + column, weights / tl.sum(weights, 1, keep_dims=True), inside)


@triton.jit
def online_softmax_kernel(
    x: tl.tensor, output: tl.tensor, columns: tl.constexpr, block: tl.constexpr
) -> None:
    """A program reads a long row twice: for its maximum and sum together, then to write it."""
    row_start = tl.program_id(0).to(tl.int64) * columns
    peak = -3.0e38  # finite, so that a masked stretch gives exp(-inf), not NaN
    total = 0.0
    for first in range(0, columns, block):
        column = first + tl.arange(0, block)
        logits = tl.load(x + row_start + column, column < columns, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(logits))
        total = total * tl.exp(peak - new_peak) + tl.sum(tl.exp(logits - new_peak))
        peak = new_peak
    for first in range(0, columns, block):
        column = first + tl.arange(0, block)
        logits = tl.load(x + row_start + column, column < columns)
        tl.store(output + row_start + column, tl.exp(logits - peak) / total, column < columns)


def softmax(x: torch.Tensor, output: torch.Tensor) -> None:
    rows, columns = x.shape
    if columns > LONGEST_HELD_ROW:
        online_softmax_kernel[(rows,)](x, output, columns, 16384, num_warps=32)
        return
    block = triton.next_power_of_2(columns)
    block_rows = max(1024 // block, 1)
    warps = min(max(block // 512, 4), 32)
    grid = (triton.cdiv(rows, block_rows),)
    held_softmax_kernel[grid](x, output, rows, columns, block_rows, block, num_warps=warps)


@triton.jit
def matmul_kernel(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.constexpr,
    n: tl.constexpr,
    k: tl.constexpr,
    tile_m: tl.constexpr,
    tile_n: tl.constexpr,
    tile_k: tl.constexpr,
) -> None:
    # Programs that run together cover a band of 8 tile rows, so that they share operands in L2.
    down, across = tl.cdiv(m, tile_m), tl.cdiv(n, tile_n)
    program = tl.program_id(0)
    tile_row, tile_column = tl.swizzle2d(program // across, program % across, down, across, 8)
    row = tile_row.to(tl.int64) * tile_m + tl.arange(0, tile_m)[:, None]
    column = tile_column.to(tl.int64) * tile_n + tl.arange(0, tile_n)[None, :]
    depth = tl.arange(0, tile_k)
    a_tile = a + row * k + depth[None, :]
    b_tile = b + depth[:, None].to(tl.int64) * n + column
    sums = tl.zeros((tile_m, tile_n), tl.float32)
    for first in range(0, k, tile_k):
        a_values = tl.load(a_tile, (row < m) & (depth[None, :] < k - first), 0)
        b_values = tl.load(b_tile, (depth[:, None] < k - first) & (column < n), 0)
        sums = tl.dot(a_values, b_values, sums, input_precision="ieee")  # the default is TF32
        a_tile += tile_k
        b_tile += tile_k * n
    tl.store(c + row * n + column, sums.to(c.dtype.element_ty), (row < m) & (column < n))


def matmul(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    (m, k), n = a.shape, b.shape[1]
    if a.dtype == torch.float32:
        tile_m, tile_n, tile_k, warps = 64, 128, 16, 4
    elif m * n >= 2048 * 2048:
        tile_m, tile_n, tile_k, warps = 128, 256, 64, 8
    else:
        tile_m, tile_n, tile_k, warps = 64, 128, 64, 4
    grid = (triton.cdiv(m, tile_m) * triton.cdiv(n, tile_n),)
    matmul_kernel[grid](a, b, c, m, n, k, tile_m, tile_n, tile_k, num_warps=warps, num_stages=3)
