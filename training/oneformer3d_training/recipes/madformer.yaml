# MaDFormer on ScanNet: MAFT with contrastive mask denoising and multi-pattern query selection.
base: maft
model:
  queries: {selection: farthest, count: 200, part: content, patterns: 2}
  decoder: {denoising: true}
