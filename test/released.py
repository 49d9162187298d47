"""Stand-ins for the authors' files: their keys and layout, filled by a formula."""

import zlib

import numpy as np
import torch


def norm(name, width):
    return {f"{name}.{part}": (width,) for part in ("weight", "bias", "running_mean", "running_var")} | {
        f"{name}.num_batches_tracked": ()
    }


def linear(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def unet(base):
    def block(name, a, b):
        convolutions = {
            f"{name}.conv_branch.2.weight": (3, 3, 3, a, b),
            f"{name}.conv_branch.5.weight": (3, 3, 3, b, b),
        }
        return convolutions | norm(f"{name}.conv_branch.0", a) | norm(f"{name}.conv_branch.3", b)

    shapes = {"input_conv.0.weight": (3, 3, 3, 6, base)} | norm("output_layer.0", base)
    for level in range(5):
        at, width, wider = "unet" + ".u" * level, base * (level + 1), base * (level + 2)
        shapes |= block(f"{at}.blocks.block0", width, width) | block(f"{at}.blocks.block1", width, width)
        if level < 4:
            shapes |= norm(f"{at}.conv.0", width) | {f"{at}.conv.2.weight": (2, 2, 2, width, wider)}
            shapes |= norm(f"{at}.deconv.0", wider) | {f"{at}.deconv.2.weight": (2, 2, 2, wider, width)}
            shapes |= block(f"{at}.blocks_tail.block0", 2 * width, width) | block(
                f"{at}.blocks_tail.block1", width, width
            )
            shapes[f"{at}.blocks_tail.block0.i_branch.0.weight"] = (1, 1, 1, 2 * width, width)
    return shapes


# Convolution, its norm, its kernel's shape, then the stage after it: blocks, input width, output width.
RES16UNET_STEPS = [
    ("conv1p1s2", "bn1", (8, 32, 32), 2, 32, 32),
    ("conv2p2s2", "bn2", (8, 32, 32), 3, 32, 64),
    ("conv3p4s2", "bn3", (8, 64, 64), 4, 64, 128),
    ("conv4p8s2", "bn4", (8, 128, 128), 6, 128, 256),
    ("convtr4p16s2", "bntr4", (8, 256, 256), 2, 384, 256),
    ("convtr5p8s2", "bntr5", (8, 256, 128), 2, 192, 128),
    ("convtr6p4s2", "bntr6", (8, 128, 96), 2, 128, 96),
    ("convtr7p2s2", "bntr7", (8, 96, 96), 2, 128, 96),
]


def res16unet():
    shapes = {"conv0p1s1.kernel": (125, 3, 32), "final.kernel": (96, 96), "final.bias": (1, 96)} | norm("bn0.bn", 32)
    for stage, (conv, bn, kernel, blocks, a, b) in enumerate(RES16UNET_STEPS, start=1):
        shapes |= {f"{conv}.kernel": kernel} | norm(f"{bn}.bn", kernel[2])
        for at in (f"block{stage}.{index}" for index in range(blocks)):
            shapes |= {f"{at}.conv1.kernel": (27, a, b), f"{at}.conv2.kernel": (27, b, b)}
            shapes |= norm(f"{at}.norm1.bn", b) | norm(f"{at}.norm2.bn", b)
            if a != b:
                shapes |= {f"{at}.downsample.0.kernel": (a, b)} | norm(f"{at}.downsample.1.bn", b)
            a = b
    return {f"backbone.{key}": shape for key, shape in shapes.items()}


def decoder(inputs, layers, classes, is_s3dis):
    def mlp(name, a, b):
        return linear(f"{name}.0", 256, a) | linear(f"{name}.2", b, 256)

    shapes = linear("input_proj.0", 256, inputs) | linear("input_proj.1", 256) | linear("out_norm", 256)
    shapes |= mlp("x_mask", inputs, 256) | mlp("out_cls", 256, classes + 1)
    if is_s3dis:
        shapes |= {"query.weight": (413, 256)} | mlp("out_score", 256, 1)
    else:
        shapes |= mlp("query_proj", inputs, 256) | linear("out_sem", classes + 3, 256)
    for layer in range(layers):
        for at in (f"cross_attn_layers.{layer}", f"self_attn_layers.{layer}"):
            shapes |= {f"{at}.attn.in_proj_weight": (768, 256), f"{at}.attn.in_proj_bias": (768,)}
            shapes |= linear(f"{at}.attn.out_proj", 256, 256) | linear(f"{at}.norm", 256)
        at = f"ffn_layers.{layer}"
        shapes |= linear(f"{at}.net.0", 1024, 256) | linear(f"{at}.net.3", 256, 1024) | linear(f"{at}.norm", 256)
    return {f"decoder.{key}": shape for key, shape in shapes.items()}


SHAPES = {
    "scannet": unet(32) | decoder(32, 6, 18, False),
    "scannet200": res16unet() | decoder(96, 6, 198, False),
    "s3dis": unet(64) | decoder(64, 3, 13, True),
}


def filled(key, shape):
    if not shape:
        return torch.tensor(0)
    u = np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, shape)
    if len(shape) > 2:
        value = u * np.sqrt(6 / np.prod(shape[:-1]))
    elif len(shape) == 2:
        value = u * np.sqrt(3 / shape[1])
    else:
        value = 1 + 0.2 * u if key.endswith(("weight", "running_var")) else 0.1 * u
    return torch.from_numpy(value.astype(np.float32))


def weights(name):
    return {key: filled(key, shape) for key, shape in SHAPES[name].items()}
