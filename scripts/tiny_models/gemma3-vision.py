SEED = 32
VISION = dict(hidden_size=4, intermediate_size=4, num_hidden_layers=1, num_attention_heads=1, image_size=2, patch_size=2)
# transformers' multimodal class leaves the logits uncapped.
CONFIG = dict(model_type="gemma3", vision_config=VISION, mm_tokens_per_image=1, eos_token_id=2,
              text_config=dict(head_dim=16, sliding_window=7, sliding_window_pattern=2, final_logit_softcapping=1.0))


def adjust(model):
    for name, weight in model.named_parameters():
        if "norm" in name:
            weight -= 1  # Gemma 3 adds 1 to them.
        if "post_" in name:
            weight += 3  # Or else the tied embedding decides the reply alone.
