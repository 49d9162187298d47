"""Running a model: the choice of engine, CUDA graphs, tiles for large scans, and the making of a result."""
