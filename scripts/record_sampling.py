"""Records what transformers' logits processors make of some logits, for the sampling tests to compare with.

Run with transformers and torch installed: python scripts/record_sampling.py
"""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

ROOT = Path(__file__).resolve().parent.parent / "test/fixtures/models"
CONFIGS = [
    {},
    dict(temperature=0.7, top_k=0),
    dict(top_k=1),
    dict(top_k=5, temperature=2.0),
    dict(top_k=1000, top_p=0.5),
    dict(top_k=0, top_p=0.9, temperature=0.3),
    dict(top_k=0, top_p=0.001),
    dict(top_k=0, min_p=0.2),
    dict(top_k=20, repetition_penalty=1.8),
    dict(top_k=20, repetition_penalty=0.6),
    dict(top_k=40, top_p=0.8, min_p=0.15, temperature=0.6, repetition_penalty=1.3),
]

model = AutoModelForCausalLM.from_pretrained(ROOT / "smollm2", dtype=torch.float32)
prompt = torch.tensor([json.loads((ROOT / "smollm2/expected.json").read_text(encoding="utf8"))["ids"][:100]])
cases = []
for config in CONFIGS:
    # generate() chooses the processors, their order and their defaults.
    result = model.generate(prompt, attention_mask=torch.ones_like(prompt), do_sample=True, max_new_tokens=1,
                            output_scores=True, output_logits=True, return_dict_in_generate=True, **config)
    probabilities = result.scores[0][0].softmax(-1).tolist()
    cases.append(dict(config=config, probabilities={i: round(p, 7) for i, p in enumerate(probabilities) if p > 0}))
recorded = dict(prompt=prompt[0].tolist(), logits=[round(x, 7) for x in result.logits[0][0].tolist()], cases=cases)
(ROOT / "sampling.json").write_text(json.dumps(recorded, separators=(",", ":")) + "\n", encoding="utf8")
