"""OneFormer3D as plain torch modules. Shapes: B scenes, V voxels, M tokens, Q queries, K classes."""
