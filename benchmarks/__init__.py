"""Timings and long studies. `python -m benchmarks` prints the table of docs/performance.md."""
