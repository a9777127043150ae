SEED = 12
CONFIG = dict(
    model_type="qwen3_5", tie_word_embeddings=True,
    text_config=dict(
        num_hidden_layers=3, full_attention_interval=2, head_dim=16, attention_bias=True, linear_num_key_heads=2,
        linear_num_value_heads=4, linear_key_head_dim=8, linear_value_head_dim=12,
    ),
    vision_config=dict(depth=0, hidden_size=4, intermediate_size=4, num_heads=1, out_hidden_size=32, patch_size=1,
                       num_position_embeddings=1),
)
VARIATIONS = {
    "the older names of layers": dict(text_config=dict(layer_types=["mamba", "attention", "conv"])),
    "its own epsilon, and no biases": dict(text_config=dict(rms_norm_eps=0.05, attention_bias=...)),
    "rotation as it is published": dict(text_config=dict(rope_parameters=dict(
        rope_type="default", rope_theta=1e7, partial_rotary_factor=0.5, mrope_interleaved=True, mrope_section=[2, 1, 1]))),
    "yarn": dict(text_config=dict(rope_theta=500.0, partial_rotary_factor=1.0, rope_scaling=dict(
        rope_type="yarn", factor=4.0, original_max_position_embeddings=128))),
}


def adjust(model):
    for key, parameter in model.named_parameters():
        # These norms add 1 to their weights.
        if "norm" in key and "linear_attn" not in key:
            parameter -= 1
        # Heads that forget in a few tokens, and heads that remember hundreds.
        if key.endswith("A_log"):
            parameter += parameter.new_tensor([0, -2, -4, -6])
        # Queries like their keys, or a head that recalls next to nothing would have its rounding magnified by the norm.
        if key.endswith(("in_proj_qkv.weight", "conv1d.weight")):
            parameter[:16] = parameter[:16] / 2 + parameter[16:32]
        if key.endswith("linear_attn.out_proj.weight"):
            parameter /= 2
