SEED = 31
CONFIG = dict(model_type="gemma3_text", num_hidden_layers=3, head_dim=16, sliding_window=7, sliding_window_pattern=2,
              query_pre_attn_scalar=24, attention_bias=True, final_logit_softcapping=4.0, rope_theta=5e4,
              rope_local_base_freq=300.0, rope_scaling=dict(rope_type="linear", factor=8.0))
NO_ROPE = dict(rope_theta=..., rope_local_base_freq=..., rope_scaling=...)
VARIATIONS = {
    "its class's defaults": dict(NO_ROPE, sliding_window_pattern=..., query_pre_attn_scalar=..., attention_bias=...,
                                 final_logit_softcapping=...),
    "transformers 5's spelling": dict(
        NO_ROPE, layer_types=["full_attention", "sliding_attention", "full_attention"],
        rope_parameters=dict(sliding_attention=dict(rope_type="linear", factor=2.0, rope_theta=700.0),
                             full_attention=dict(rope_type="yarn", factor=4.0, original_max_position_embeddings=128))),
    "exact GELU, another epsilon and a cap on scores": dict(hidden_activation="gelu", rms_norm_eps=0.5,
                                                            attn_logit_softcapping=0.5),
    "SiLU and the default window": dict(hidden_activation="silu", sliding_window=...),
}


def adjust(model):
    """As in the trained models, the stream and the feed-forward layers pass the range of 16-bit floats."""
    for name, weight in model.named_parameters():
        if "norm" in name:
            weight -= 1  # Gemma 3 adds 1 to them.
        if "post_" in name:
            weight.add_(1).mul_(1e5)
        if "1.pre_feedforward" in name:
            weight.add_(1).mul_(400)
