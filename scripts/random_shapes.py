"""random_shapes.py [SEED COUNT [MOST_TERMS]]: prints matmul shapes.

`make fit` reads none of the default ones. Sizes are multiples of 8, because cuBLAS is slow on
unaligned rows, which would flatter the rungs.
"""

import math
import random
import sys

SEED, COUNT = 2, 100
SMALLEST, LARGEST = 16, 16384
FEWEST_TERMS, MOST_TERMS = 1e7, 1e11
LAYOUTS = ["0,0", "0,1", "1,0", "1,1"]


def size(dice: random.Random) -> int:
    step = dice.choice([8, 64, 256])
    return step * math.ceil(SMALLEST * math.pow(LARGEST / SMALLEST, dice.random()) / step)


def main() -> None:
    seed, count = map(int, sys.argv[1:3] or (SEED, COUNT))
    most_terms = float(sys.argv[3]) if sys.argv[3:] else MOST_TERMS
    dice = random.Random(seed)
    rows: list[str] = []
    while len(rows) < count:
        m, n, k = size(dice), size(dice), size(dice)
        if FEWEST_TERMS <= m * n * k <= most_terms:
            rows.append(f"{m},{n},{k},{dice.choice(LAYOUTS)}")
    print("m,n,k,a_transposed,b_transposed", *rows, sep="\n")


if __name__ == "__main__":
    main()
