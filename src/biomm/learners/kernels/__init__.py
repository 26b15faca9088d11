"""What the numba kernels share: compilation, caching, SIMD vectors and random numbers."""
