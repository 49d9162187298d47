"""Running a model quickly: the choice of engine, CUDA graphs, and tiles for large scans."""
