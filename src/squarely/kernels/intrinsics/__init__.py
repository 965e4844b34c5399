"""What compiled kernels are made of. Importing this loads Numba, so only `jit` does."""

from squarely.kernels.intrinsics import blocks, reading, vectors

__all__ = ["blocks", "reading", "vectors"]
