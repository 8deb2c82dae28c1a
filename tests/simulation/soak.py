"""`make soak`: a million simulated steps. `python -m tests.simulation.soak SEED` replays one seed."""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.simulation.simulation import STEPS, simulate

if __name__ == "__main__":
    seeds = [int(seed) for seed in sys.argv[1:]] or range(10_000, 10_000 + 1_000_000 // STEPS + 1)
    with ProcessPoolExecutor() as pool:
        counts = sum(pool.map(simulate, seeds, chunksize=20), Counter())
    print(f"{len(seeds) * STEPS} steps in {len(seeds)} seeds broke no promise. Events: {dict(counts.most_common())}")
