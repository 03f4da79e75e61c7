"""The parts of perf/compare.py."""
