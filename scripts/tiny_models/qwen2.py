SEED = 3
CONFIG = dict(model_type="qwen2", tie_word_embeddings=True, use_sliding_window=True, sliding_window=5,
              max_window_layers=1, rope_theta=1e6)
