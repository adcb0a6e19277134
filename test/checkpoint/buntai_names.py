"""Renames and fuses the tensors of a transformers T5 into the engine's weights."""

import re

import torch

RENAMES = [
    (r"^shared", "embedding"),
    (r"^lm_head", "head"),
    (r"final_layer_norm", "norm"),
    (r"block\.0\.layer\.0\.SelfAttention\.relative_attention_bias\.weight", "relative_bias"),
    (r"block\.", ""),
    (r"layer\.0\.(SelfAttention\.)?", "self_attention."),
    (r"^(decoder\.\d+)\.layer\.1\.(EncDecAttention\.)?", r"\1.cross_attention."),
    (r"layer\.[12]\.(DenseReluDense\.)?", "feed_forward."),
    (r"layer_norm", "norm"),
    (r"self_attention\.[qkv]\.", "self_attention.query_key_value."),
    (r"\.q\.", ".query."),
    (r"\.[kv]\.", ".key_value."),
    (r"\.o\.", ".output."),
    (r"\.wi(_[01])?\.", ".expand."),
    (r"\.wo\.", ".contract."),
]


def under_buntai_names(tensors):
    """`tensors` is in the order of `named_parameters()`, which has q, k, v and wi_0, wi_1."""
    tensors_by_name = {}
    for name, tensor in tensors.items():
        for pattern, replacement in RENAMES:
            name = re.sub(pattern, replacement, name)
        tensors_by_name.setdefault(name, []).append(tensor.detach())
    return {name: torch.cat(group) for name, group in tensors_by_name.items()}
