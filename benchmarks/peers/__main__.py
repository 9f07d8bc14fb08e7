"""swingup and its peers in turn, on the same work: python -m benchmarks.peers [PART...]

Each part runs in a fresh process, on one core. Needs the `peers` extra, and about 15 minutes.
"""

import os
import subprocess
import sys

PARTS = ("solve_pendulum", "solve_cartpole", "decision", "sac", "control_quality")

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
for part in sys.argv[1:] or PARTS:
    if part not in PARTS:
        sys.exit(f"There is no part {part}. Choose from {', '.join(PARTS)}.")
    print(f"\n== {part}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.peers.{part}"], check=True)
