"""What the numba kernels are written with, and how CUDA's are launched."""
