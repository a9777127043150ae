SEED = 1
DTYPE = "float32"
CONFIG = dict(model_type="llama", tie_word_embeddings=True, rms_norm_eps=1e-5, rope_theta=100000, rope_scaling=None,
              rope_interleaved=False)
