"""Python transformers' `generate` as an engine of the benchmark. See protocol.ts."""
import json
import sys
import time

import torch
from transformers import AutoModelForCausalLM

start = json.loads(sys.argv[1])
device = "cuda" if start["device"] != "cpu" and torch.cuda.is_available() else "cpu"
dtype = {"fp32": torch.float32, "fp16": torch.float16}[start["dtype"]]
model = AutoModelForCausalLM.from_pretrained(start["source"], dtype=dtype).to(device)


class Clock:
    """A streamer: it is given the prompt, then each step's tokens."""

    def __init__(self):
        self.began, self.times = time.perf_counter(), []

    def put(self, _tokens):
        self.times.append(1000 * (time.perf_counter() - self.began))

    def end(self):
        pass


def likeliest(logits):
    values, ids = logits.float().log_softmax(-1).topk(5)
    return list(zip(ids.tolist(), values.tolist()))


def answer(order):
    prompts = [prompt["ids"] for prompt in order["prompts"]]
    width = max(map(len, prompts))
    ids = torch.tensor([[0] * (width - len(prompt)) + prompt for prompt in prompts], device=device)
    mask = torch.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts], device=device)
    clock, scored = Clock(), order.get("withLogprobs", False)
    output = model.generate(
        ids, attention_mask=mask, max_new_tokens=order["tokens"], do_sample=False, pad_token_id=0, streamer=clock,
        return_dict_in_generate=True, output_logits=scored,
    )
    timing = {"text": "", "tokens": len(clock.times) - 1, "first": clock.times[1], "total": clock.times[-1]}
    return [
        {**timing, "logprobs": [likeliest(step[row]) for step in output.logits] if scored else None}
        for row in range(len(prompts))
    ]


print(json.dumps(f"{device}, {start['dtype']}"), flush=True)
for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
