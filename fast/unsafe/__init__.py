"""All that reads the memory of CPython or NumPy, or uses the insides of numba and llvmlite."""
