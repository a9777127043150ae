import hashlib
import os
import resource
import sys
import tempfile
import time

import datasets
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

datasets.disable_progress_bars()


def prepare(source, special_tokens, rows, processes):
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()), chat_template=source, **special_tokens)

    def render(batch):
        return {"text": tokenizer.apply_chat_template(batch["messages"], tokenize=False)}

    def call(_number):
        with tempfile.TemporaryDirectory(dir=os.path.dirname(rows)) as cache:
            start = time.perf_counter()
            chats = datasets.Dataset.from_json(rows, cache_dir=cache)
            loaded = time.perf_counter()
            texts = chats.map(render, batched=True, num_proc=processes, remove_columns=chats.column_names)
            mapped = time.perf_counter()
            texts.to_json(os.path.join(cache, "texts.jsonl"), num_proc=processes)
            written = time.perf_counter()
            digest = hashlib.sha256()
            for batch in texts.iter(1000):
                digest.update("".join(batch["text"]).encode())
        peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return {
            "mapping": (mapped - loaded) * 1000,
            "whole": (written - start) * 1000,
            "peak": peak * (1 if sys.platform == "darwin" else 1024),
            "digest": digest.hexdigest(),
        }

    return call
