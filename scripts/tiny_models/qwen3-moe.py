SEED = 33
# More experts than one Split takes. transformers saves each expert's matrices apart.
CONFIG = dict(model_type="qwen3_moe", num_hidden_layers=3, num_experts=9, num_experts_per_tok=3, moe_intermediate_size=8,
              norm_topk_prob=True, mlp_only_layers=[0, 2], attention_bias=True, sliding_window=7, rope_theta=1e6)
VARIATIONS = {
    "its class's defaults": dict(num_experts_per_tok=..., norm_topk_prob=..., attention_bias=..., rope_theta=...),
    "transformers 5's spelling": dict(num_experts=..., num_local_experts=9, rope_theta=...,
                                      rope_parameters=dict(rope_type="linear", factor=2.0, rope_theta=500.0)),
    "experts in every second layer, and a window": dict(mlp_only_layers=..., decoder_sparse_step=2,
                                                        use_sliding_window=True),
    "one expert a token": dict(num_experts_per_tok=1, norm_topk_prob=False, rms_norm_eps=0.1),
}


def adjust(model):
    # Where rounding turns a close choice of the last expert, its share is then small.
    model.model.layers[1].mlp.gate.weight *= 4
