"""Prints one table of ratios. Run it at the top of a checkout, with nothing else running.

Every file under benchmarks/ that defines `ratios()` adds the `timing.Ratio` rows that it yields.
Each file runs in a process of its own, with one BLAS thread. Rows that need the public data, or
another program to compare with, are left out unless the variable that locates it is set.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from hpcmdf.engine.pools.launch import prepare_libraries

ROOT = Path(__file__).parents[1]
PRINT_ROWS = """
import contextlib, importlib, sys
table = sys.stdout
with contextlib.redirect_stdout(sys.stderr):
    for row in importlib.import_module(sys.argv[1]).ratios():
        print(row, file=table, flush=True)
"""


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the files whose paths hold one of these")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, on a busy machine")
    options = parser.parse_args()
    prepare_libraries()
    if options.cpu:
        os.environ["BENCHMARK_CPU"] = "1"
    modules = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for path in sorted(ROOT.glob("benchmarks/**/*.py"))
        if "\ndef ratios(" in path.read_text()
    ]
    print("| Work | Measured | Ratio | Target |\n|---|--:|--:|---|", flush=True)
    failed = [
        module
        for module in modules
        if any(word.replace("/", ".") in module for word in options.words or [""])
        and subprocess.run([sys.executable, "-c", PRINT_ROWS, module], cwd=ROOT).returncode
    ]
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)


main()
