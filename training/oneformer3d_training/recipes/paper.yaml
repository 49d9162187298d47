# OneFormer3D on ScanNet as its paper describes it, with a learned query for each class.
base: scannet
model:
  decoder: {semantic: sigmoid_queries}
losses: {last_dice_factor: 1, semantic: 1}
