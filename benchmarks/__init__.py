"""Measurements of the kit itself, alone and beside its peers. Run `python -m benchmarks -h`."""
