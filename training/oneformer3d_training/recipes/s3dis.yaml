# OneFormer3D on S3DIS, as released. Its authors start from the result of pre-training.
base: scannet
model:
  base: s3dis
batches:
  scenes: 2
  purity: 1
  augmentation: {draws: 180000, rotation: 0, scale: 0.1, elastic: 0}
losses: {no_object: 0.05, mask_dice: 2, last_dice_factor: 2, semantic: 5}
