# OneFormer3D on ScanNet200, as released. Its authors start from mask3d_scannet200.pth.
base: scannet
model:
  base: scannet200
losses: {semantic: 0.5}
