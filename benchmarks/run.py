"""Run every benchmark, or those named: `python benchmarks/run.py csv host`."""

import os
import platform
import subprocess
import sys
from pathlib import Path

scripts = {
    script.stem.removeprefix("bench_"): script
    for script in sorted(Path(__file__).parent.glob("bench_*.py"))
}
if unknown := set(sys.argv[1:]) - scripts.keys():
    sys.exit(f"No benchmark {', '.join(unknown)}. Benchmarks: {', '.join(scripts)}.")
print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
print("Times are medians [lower to upper quartile]; the last figure is their ratio.")
failed = []
for name in sys.argv[1:] or scripts:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, scripts[name]]).returncode:
        failed.append(name)
if failed:
    sys.exit(f"Failed: {', '.join(failed)}")
