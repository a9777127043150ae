SEED = 4
CONFIG = dict(model_type="qwen3", head_dim=32, num_attention_heads=4, num_key_value_heads=2, sliding_window=5,
              rope_parameters=dict(rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0,
                                   original_max_position_embeddings=64, rope_theta=20000.0))
