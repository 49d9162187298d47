"""Any recipe, cut down to train in seconds."""

from oneformer3d_training.recipe_files import load_recipe

OVERRIDES = [
    "model.classes=robot",
    "model.input={voxel_size: 0.08, pooling: cells, cell_voxels: 3}",
    "model.backbone={kind: unet, widths: [16, 32, 32], blocks: 1}",
    "model.decoder.width=32",
    "model.decoder.heads=2",
    "model.decoder.layers=2",
    "model.decoder.feed_forward_width=64",
    "model.output.min_points=0",
    "stages=[{steps: 6, learning_rate: 0.01}]",
    "batches.scenes=1",
    "batches.voxels=2400",
    "batches.voxels_per_crop=[1200, 1200]",
    "denoising.pairs=12",
    "precision=float32",
    "saves_half=false",
]
FEW_QUERIES = "model.queries.count=24"
NO_AUGMENTATION = "batches.augmentation={flips: [], rotation: 0, scale: 0, shift: 0, elastic: 0}"


def recipe(name, *overrides):
    return load_recipe(name, [*OVERRIDES, *overrides])
