CONFIG = dict(model_type="llama", rope_theta=5000.0, attention_bias=True, mlp_bias=True,
              rope_scaling=dict(rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0,
                                original_max_position_embeddings=64))
