SEED = 42
SLIDING, FULL = "sliding_attention", "full_attention"
# Like the small models: multimodal, with an input for each layer, and last layers that share keys and values.
CONFIG = dict(model_type="gemma4", eos_token_id=2, text_config=dict(
    num_hidden_layers=5, layer_types=[SLIDING, FULL, SLIDING, SLIDING, FULL], head_dim=16, global_head_dim=32,
    intermediate_size=16, sliding_window=7, num_kv_shared_layers=2, use_double_wide_mlp=True,
    hidden_size_per_layer_input=8, vocab_size_per_layer_input=265, final_logit_softcapping=4.0,
    # It has no effect without attention_k_eq_v.
    num_global_key_value_heads=2,
))
ROPES = {SLIDING: dict(rope_type="linear", factor=2.0, rope_theta=300.0),
         FULL: dict(rope_type="proportional", partial_rotary_factor=0.6, factor=3.0, rope_theta=900.0)}
VARIATIONS = {
    "other ropes, and no cap": dict(text_config=dict(rope_parameters=ROPES, final_logit_softcapping=...)),
    "a last layer that is said to slide, and the default window": dict(text_config=dict(
        layer_types=[SLIDING, FULL, SLIDING, SLIDING, SLIDING], sliding_window=...)),
    "keys as values, exact GELU and another epsilon": dict(text_config=dict(
        attention_k_eq_v=True, num_global_key_value_heads=..., hidden_activation="gelu", rms_norm_eps=0.1)),
    "the unified model's type": dict(model_type="gemma4_unified"),
}


def adjust(model):
    """The stream and the feed-forward layers pass the range of 16-bit floats."""
    for name, weight in model.state_dict().items():
        if "layer_scalar" in name:
            weight.uniform_(0.5, 1.5)
        if "post_" in name:
            weight *= 1e5 if "layers.0" in name else 3e4
        if "1.pre_feedforward" in name:
            weight *= 400
        if "q_norm" in name:
            weight *= 0.25  # Gemma 4 doesn't scale its scores.
