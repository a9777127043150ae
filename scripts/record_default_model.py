"""Records transformers' greedy replies from the default model, in float32, for the tests to compare with.

Run with transformers and torch installed: python scripts/record_default_model.py
"""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OUTPUT = Path(__file__).resolve().parent.parent / "test/fixtures/models/default-model.json"
MAX_NEW_TOKENS = 40
LOG = " ".join(f"On day {day} the ferry carried {day * 7 + 3} people." for day in range(1, 25))
CHATS = [
    [("user", "What is the capital of France?")],
    [("system", "You answer like a pirate."), ("user", "How do I boil an egg?")],
    [("user", "My name is Ada."), ("assistant", "Hello, Ada!"), ("user", "What is my name?")],
    [("user", "Repeat this exactly: 你好，世界 🌍 café")],
    [("user", f"{LOG}\nWhat is this text about?")],
]

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
records = []
for chat in CHATS:
    messages = [dict(role=role, content=content) for role, content in chat]
    inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt", return_dict=True)
    prompt = inputs["input_ids"][0].tolist()
    reply = model.generate(**inputs, do_sample=False, max_new_tokens=MAX_NEW_TOKENS)[0, len(prompt):].tolist()
    text = tokenizer.decode(reply, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    records.append(dict(messages=messages, prompt=prompt, reply=reply, text=text))
recorded = dict(model=MODEL, maxNewTokens=MAX_NEW_TOKENS, chats=records)
OUTPUT.write_text(json.dumps(recorded, ensure_ascii=False) + "\n", encoding="utf8")
