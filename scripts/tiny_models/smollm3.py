from safetensors.torch import load_file, save_file

CONFIG = dict(model_type="smollm3", pad_token_id=0, no_rope_layers=[0, 1], use_sliding_window=True, sliding_window=9,
              attention_bias=True, mlp_bias=True)
YARN = dict(rope_type="yarn", factor=4.0, original_max_position_embeddings=128)
VARIATIONS = {
    "an interval, and a window that isn't used": dict(no_rope_layers=..., no_rope_layer_interval=2,
                                                      use_sliding_window=False),
    "layer_types": dict(layer_types=["full_attention", "sliding_attention"], use_sliding_window=False),
    "yarn": dict(rope_scaling=YARN, rope_theta=1000.0),
    "yarn's betas, not truncated": dict(rope_parameters=dict(YARN, beta_fast=8.0, beta_slow=0.5, truncate=False)),
    "yarn's factor implied, and an attention_factor": dict(rope_scaling=dict(YARN, factor=None, attention_factor=0.8)),
}


def rewrite(folder):
    """Of the two tied matrices, keeps only the output layer."""
    tensors = load_file(folder / "model.safetensors")
    tensors["lm_head.weight"] = tensors.pop("model.embed_tokens.weight")
    save_file({name: tensor.clone() for name, tensor in tensors.items()}, folder / "model.safetensors")
