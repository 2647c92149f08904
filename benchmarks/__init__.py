"""taskhub beside its peers, on the same servers in one run: `python -m benchmarks --help`."""
