"""Sparse convolution: which voxels neighbour which, and the arithmetic on them."""
