# OneFormer3D on ScanNet, as its authors released it. They start from sstnet_scannet.pth.
model:
  base: scannet
stages:
  - {epochs: 512, optimiser: adamw, learning_rate: 0.0001, max_gradient_norm: 10}
batches: {kind: scenes, scenes: 4, purity: 0.5}
losses:
  matches_per_object: 1
  classes: 0.5
  no_object: 0.1
  mask_bce: 1
  mask_dice: 1
  last_dice_factor: 4
  semantic: 0.2
  semantic_dice: 0
  sums_depths: true
  mean_by_scene: everything
  ignores_unlabelled: false
precision: float32
