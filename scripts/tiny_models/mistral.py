SEED = 2
DTYPE = "float16"
SHARD_SIZE = "30KB"
CONFIG = dict(model_type="mistral", sliding_window=7, rope_scaling=dict(type="linear", factor=2.0))
