"""Records transformers' greedy replies under the config keys that ban tokens, for the tests to compare with.

Run with transformers and torch installed: python scripts/record_bans.py
"""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

ROOT = Path(__file__).resolve().parent.parent / "test/fixtures/models"
model = AutoModelForCausalLM.from_pretrained(ROOT / "smollm2", dtype=torch.float32)
prompt = json.loads((ROOT / "smollm2/expected.json").read_text(encoding="utf8"))["ids"][:20]


def reply(config):
    ids = torch.tensor([prompt])
    result = model.generate(ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=12, **config)
    return result[0, len(prompt):].tolist()


# Each config bans something that the model would have written.
free = reply({})
configs = [
    {},
    dict(suppress_tokens=[free[0], free[3]]),
    dict(begin_suppress_tokens=[free[0]]),
    dict(begin_suppress_tokens=[free[1]]),
    dict(bad_words_ids=[free[2:5]]),
    dict(bad_words_ids=[[prompt[-1], free[0]], [free[5]]]),
    dict(bad_words_ids=[[free[0], free[2]], [free[4]]], eos_token_id=free[4]),
    dict(min_new_tokens=4, eos_token_id=free[4]),
    dict(min_new_tokens=5, eos_token_id=free[4]),
]
recorded = dict(prompt=prompt, cases=[dict(config=config, reply=reply(config)) for config in configs])
(ROOT / "bans.json").write_text(json.dumps(recorded, separators=(",", ":")) + "\n", encoding="utf8")
