"""The arithmetic: arrays in, arrays out. Callers validate; kernels only compute."""
