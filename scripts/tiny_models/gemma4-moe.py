SEED = 42
SLIDING, FULL = "sliding_attention", "full_attention"
# Like the large models: the layer types differ in their number of heads too. transformers saves the experts fused.
CONFIG = dict(model_type="gemma4_text", layer_types=[SLIDING, FULL], num_key_value_heads=2, head_dim=16,
              global_head_dim=32, num_global_key_value_heads=1, attention_k_eq_v=True, attention_bias=True,
              sliding_window=7, hidden_size_per_layer_input=0, intermediate_size=16, tie_word_embeddings=False,
              enable_moe_block=True, num_experts=4, top_k_experts=2, moe_intermediate_size=8,
              use_bidirectional_attention="vision")
VARIATIONS = {
    "a config for each layer": dict(global_head_dim=..., num_global_key_value_heads=...,
                                    per_layer_config={"1": dict(head_dim=32, num_key_value_heads=1)}),
    "its class's layer types, all experts and SiLU": dict(layer_types=..., top_k_experts=4, hidden_activation="silu"),
    "no experts and no bias": dict(enable_moe_block=..., attention_bias=...),
}


def adjust(model):
    for name, weight in model.state_dict().items():
        if name.endswith(("layer_scalar", "scale")):
            weight.uniform_(0.5, 1.5)
        if "router.proj" in name:
            weight *= 8
        if "1.pre_feedforward" in name:
            weight *= 400  # So the experts pass the range of 16-bit floats.
        if "q_norm" in name:
            weight *= 0.25  # Gemma 4 doesn't scale its scores.
