CONFIG = dict(model_type="granite", attention_multiplier=0.1, embedding_multiplier=6.0, residual_multiplier=0.6,
              logits_scaling=1.5, attention_bias=True, mlp_bias=True, tie_word_embeddings=False)
VARIATIONS = {
    "the class's factors": dict(attention_multiplier=..., embedding_multiplier=..., residual_multiplier=...,
                                logits_scaling=...),
}
