"""Renders JSON Lines with apply_chat_template. Usage: masks.py JOB_JSON ROWS PROMPTS_JSON"""

import json
import os
import sys
import time

started = time.perf_counter()
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")

from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

job, rows, output = sys.argv[1:]
# Another library tokenizes, so this one needs no vocabulary.
tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()), **json.loads(job))

start = time.perf_counter()
with open(rows, encoding="utf-8") as lines:
    prompts = [
        tokenizer.apply_chat_template(row["messages"], tools=row.get("tools"), tokenize=False)
        for row in map(json.loads, lines)
    ]
milliseconds = (time.perf_counter() - start) * 1000

with open(output, "w") as file:
    json.dump(prompts, file)
print(json.dumps({"milliseconds": milliseconds, "imports": (start - started) * 1000}))
