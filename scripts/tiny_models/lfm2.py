SEED = 11
# The feed-forward layer is 48 wide: two thirds of 100, times 0.6, rounded up to a multiple of 16.
CONFIG = dict(model_type="lfm2", num_hidden_layers=4, full_attn_idxs=[1, 2], block_ff_dim=100, intermediate_size=...,
              block_ffn_dim_multiplier=0.6, block_multiple_of=16, conv_bias=True)
VARIATIONS = {
    "layer_types, which wins over full_attn_idxs": dict(
        layer_types=["conv", "full_attention", "full_attention", "conv"], full_attn_idxs=[0]),
    "an unadjusted width, and no biases": dict(
        block_ff_dim=..., intermediate_size=48, block_auto_adjust_ff_dim=False, conv_bias=...),
    "its own epsilon and rotation": dict(
        norm_eps=0.05, rms_norm_eps=0.5, rope_parameters=dict(rope_type="linear", factor=2.0, rope_theta=500.0)),
    "tie_embedding, which wins over tie_word_embeddings": dict(tie_embedding=True, tie_word_embeddings=False),
}


def adjust(model):
    # A convolution multiplies three projections, so at the usual size it would drown out the other layers.
    for key, parameter in model.named_parameters():
        if key.endswith("conv.in_proj.weight"):
            parameter /= 2
