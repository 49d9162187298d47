"""What the authors' files call each of our weights."""

import re
from collections.abc import Callable

Rules = list[tuple[str, str | Callable[[re.Match[str]], str]]]

# Every rule that matches is applied, in order.
_DECODER: Rules = [
    (r"\.memory\.", ".input_proj."),
    (r"\.mask_features\.", ".x_mask."),
    (r"instance_queries\.project", "query_proj"),
    (r"instance_queries\.contents|semantic_queries", "query.weight"),
    (r"^decoder\.norm", "decoder.out_norm"),
    ("class_head", "out_cls"),
    ("quality_head", "out_score"),
    ("semantic_head", "out_sem"),
    (r"layers\.(\d)\.norm", r"ffn_layers.\1.norm"),
    (r"layers\.(\d)\.feed_forward\.(\d)", lambda found: f"ffn_layers.{found[1]}.net.{0 if found[2] == '0' else 3}"),
    (r"attention\.(query|key_value)\.", "attention.attn.in_proj_"),
    (r"attention\.output", "attention.attn.out_proj"),
    (r"layers\.(\d)\.(cross|self)_attention", r"\2_attn_layers.\1"),
]

_UNET_PARTS = {"encoders.": "blocks.block", "decoders.": "blocks_tail.block", "downs.": "conv.", "ups.": "deconv."}
_UNET: Rules = [
    (r"backbone\.stem", "input_conv.0"),
    (r"backbone\.norm", "output_layer.0"),
    (r"first\.norm", "conv_branch.0"),
    (r"first\.conv", "conv_branch.2"),
    (r"second\.norm", "conv_branch.3"),
    (r"second\.conv", "conv_branch.5"),
    ("shortcut", "i_branch.0"),
    (r"\.norm\.", ".0."),
    (r"\.conv\.", ".2."),
    (r"backbone\.(\w+\.)(\d)\.", lambda found: f"unet{'.u' * int(found[2])}.{_UNET_PARTS[found[1]]}"),
]

_RES16UNET: Rules = [
    (r"stem\.conv", "conv0p1s1"),
    (r"stem\.norm", "bn0.bn"),
    (r"downs\.(\d)\.conv", lambda found: f"conv{int(found[1]) + 1}p{2 ** int(found[1])}s2"),
    (r"downs\.(\d)\.norm", lambda found: f"bn{int(found[1]) + 1}.bn"),
    (r"ups\.(\d)\.conv", lambda found: f"convtr{7 - int(found[1])}p{2 << int(found[1])}s2"),
    (r"ups\.(\d)\.norm", lambda found: f"bntr{7 - int(found[1])}.bn"),
    (r"encoders\.(\d)", lambda found: f"block{int(found[1]) + 1}"),
    (r"decoders\.(\d)", lambda found: f"block{8 - int(found[1])}"),
    (r"first\.conv", "conv1"),
    (r"first\.norm", "norm1.bn"),
    (r"second\.conv", "conv2"),
    (r"second\.norm", "norm2.bn"),
    (r"shortcut\.0", "downsample.0"),
    (r"shortcut\.1", "downsample.1.bn"),
    (r"(?<!\.bn)\.weight", ".kernel"),
]


def their_name(name: str, backbone: str) -> str:
    for pattern, replacement in (
        _DECODER if name.startswith("decoder.") else _UNET if backbone == "unet" else _RES16UNET
    ):
        name = re.sub(pattern, replacement, name)
    return name
