ROPE = dict(rope_type="yarn", rope_theta=5000.0, factor=8.0, original_max_position_embeddings=64, mscale=1.0,
            mscale_all_dim=1.5, llama_4_scaling_beta=0.1)
CONFIG = dict(
    model_type="mistral3",
    architectures=["Mistral3ForConditionalGeneration"],
    text_config=dict(model_type="ministral3", head_dim=16, rope_parameters=ROPE),
    vision_config=dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1, head_dim=8,
                       image_size=4, patch_size=2),
)
VARIATIONS = {
    "the class's rope, and a window": dict(text_config=dict(rope_parameters=..., sliding_window=20)),
    "a text model that isn't named, and so is Mistral": dict(text_config=dict(model_type=...)),
}
