# SPFormer on ScanNet: learned queries and Hungarian matching, for instances only.
base: scannet
model:
  queries: {selection: learned, count: 400}
  decoder: {norm_after_cross_attention: false, semantic: none, quality: linear}
  output: {candidates: 100, mask_threshold: 0.5, nms: none, min_score: 0.3}
stages:
  - {epochs: 512, optimiser: adamw, learning_rate: 0.0001, max_gradient_norm: null}
batches:
  augmentation: {jitter: 0.1, flips: [x], scale: 0, shift: 0, elastic: 1, colour_offset: 0.1, max_points: 250000}
losses: {matching: hungarian, mean_by_scene: masks}
