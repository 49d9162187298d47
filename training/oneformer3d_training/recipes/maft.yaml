# MAFT on ScanNet: each query has a position, which guides its attention.
base: spformer
model:
  decoder: {attention: positional}
