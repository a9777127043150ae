import runpy
from pathlib import Path

DENSE = runpy.run_path(str(Path(__file__).with_name("qwen3_5.py")))
SEED = 5
CONFIG = DENSE["CONFIG"] | dict(
    model_type="qwen3_5_moe",
    text_config=DENSE["CONFIG"]["text_config"] | dict(
        num_hidden_layers=2, attention_bias=False, num_experts=4, num_experts_per_tok=3,
        moe_intermediate_size=8, shared_expert_intermediate_size=16,
    ),
)
VARIATIONS = {"one expert a token": dict(text_config=dict(num_experts_per_tok=1))}


def adjust(model):
    DENSE["adjust"](model)
    # Where rounding turns a close choice of the last expert, its share is then small.
    for layer in model.model.language_model.layers:
        layer.mlp.gate.weight *= 2
