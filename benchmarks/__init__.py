"""The benchmark behind scripts/benchmark. It is no part of the installed package."""
