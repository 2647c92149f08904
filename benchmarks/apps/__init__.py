"""Each contender's side of the benchmark, written as its users would write it.

A module defines a task that only calls `probe.mark(n)`, and for `benchmarks.client`:
`submit(numbers)`, one call per task; `submit_many(numbers)`, one call in all, where the library has that;
`succeeded()`, the count in the contender's own records; and `stored()`, the count in any state, if it serves HTTP.
"""
