# Instances only, on Structured3D and ScanNet together, as the start for s3dis.
base: s3dis
model:
  classes: pretrain
  decoder: {semantic: none}
  output: {candidates: 400, min_points: 100}
stages:
  - {steps: 600000, optimiser: adamw, learning_rate: 0.0001, max_gradient_norm: 10, validations: 24}
batches:
  augmentation: {draws: null, rotation: 3.14, scale: 0.2}
  augmentation_by_source:
    structured3d: {draws: 200000, rotation: 0.14, scale: 0.1, elastic: 0}
losses: {mask_dice: 1, last_dice_factor: 4, separate_class_lists: true}
