CONFIG = dict(model_type="granitemoehybrid", layer_types=["attention", "attention"], num_local_experts=0,
              mamba_n_heads=2, intermediate_size=16, shared_intermediate_size=48, position_embedding_type="rope",
              attention_multiplier=0.1, embedding_multiplier=6.0, residual_multiplier=0.6, logits_scaling=1.5)
VARIATIONS = {"no positions": dict(position_embedding_type="nope")}
