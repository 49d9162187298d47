"""What `oneformer3d segment` does: frames from its input, and each to its outputs."""
