FACTORS = dict(short_factor=[1.0, 1.1, 1.3, 1.6, 2.0, 2.5], long_factor=[1.2, 2.0, 3.5, 6.0, 9.0, 16.0])
# The recorded steps of 299 and 300 tokens lie on either side of the switch.
CONFIG = dict(model_type="phi3", pad_token_id=0, partial_rotary_factor=0.75, sliding_window=40, tie_word_embeddings=True,
              original_max_position_embeddings=299, rope_scaling=dict(type="longrope", **FACTORS))
VARIATIONS = {
    "whole heads turned, and no scaling": dict(partial_rotary_factor=..., rope_scaling=None, sliding_window=...),
    "longrope called yarn": dict(rope_scaling=dict(type="yarn", factor=8.0, **FACTORS), rope_theta=500.0),
    "an attention_factor, in rope_parameters": dict(
        rope_scaling=..., partial_rotary_factor=..., original_max_position_embeddings=12, rms_norm_eps=0.01,
        rope_parameters=dict(rope_type="longrope", partial_rotary_factor=0.75, attention_factor=1.4, **FACTORS)),
    "the class's original window, which hides longrope's own": dict(
        original_max_position_embeddings=...,
        rope_scaling=dict(type="longrope", original_max_position_embeddings=64, **FACTORS)),
}
