"""The benchmark harness behind `bench/run`. Linux only: it reads /proc."""


class BenchError(Exception):
    """A measurement could not be made, or its replies were wrong."""
