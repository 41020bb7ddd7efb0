"""Prints matmul shapes for --shapes that no rule was fitted to.

Sizes are multiples of 8, because cuBLAS is slow on unaligned rows, which would flatter the rungs.
"""

import math
import random

COUNT = 100
SMALLEST, LARGEST = 16, 16384
FEWEST_TERMS, MOST_TERMS = 1e7, 1e11
LAYOUTS = ["0,0", "0,1", "1,0", "1,1"]


def size(dice: random.Random) -> int:
    step = dice.choice([8, 64, 256])
    return step * math.ceil(SMALLEST * math.pow(LARGEST / SMALLEST, dice.random()) / step)


def main() -> None:
    dice = random.Random(2)
    rows: list[str] = []
    while len(rows) < COUNT:
        m, n, k = size(dice), size(dice), size(dice)
        if FEWEST_TERMS <= m * n * k <= MOST_TERMS:
            rows.append(f"{m},{n},{k},{dice.choice(LAYOUTS)}")
    print("m,n,k,a_transposed,b_transposed", *rows, sep="\n")


if __name__ == "__main__":
    main()
