"""One of the fastest tokenizers on one thread. Usage: rust_peers.py PEER TOKENIZER_JSON TEXTS_JSON [OUTPUT]

Without OUTPUT, TEXTS_JSON holds lists of documents, and each list is timed. With it, TEXTS_JSON is one list of prompts,
and the time is that of loading, tokenizing and writing JSON Lines.
"""

import hashlib
import importlib
import json
import os
import sys
import time

STARTED = time.perf_counter()
os.environ.update(RAYON_NUM_THREADS="1", FASTOKENS_BPE_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy

BATCH = 1000


# Each gives its quickest call for a batch, and the function that makes lists of ids from what that call returns.
def fastokens(package, file):
    tokenizer = package.Tokenizer.from_file(file)

    def lists(flat):
        ids, offsets = numpy.frombuffer(flat[0], "<u4"), numpy.frombuffer(flat[1], "<u8").tolist()
        return [ids[start:end].tolist() for start, end in zip(offsets, offsets[1:])]

    return tokenizer.encode_batch_flat, lists


def gigatoken(package, file):
    import awkward

    tokenizer = package.Tokenizer(file)
    return lambda texts: tokenizer.encode_batch(texts, parallel=False), awkward.to_list


def tokenizers(package, file):
    package.set_max_threads(1)
    tokenizer = package.Tokenizer.from_file(file).compile()
    encode = lambda texts: tokenizer.encode_batch(texts, add_special_tokens=False, padding=None, truncation=None)
    return encode, lambda encodings: [encoding.ids for encoding in encodings]


def time_documents(encode, lists, documents):
    start = time.perf_counter()
    encoded = encode(documents)
    milliseconds = (time.perf_counter() - start) * 1000
    digest = hashlib.sha256()
    for ids in lists(encoded):
        digest.update(numpy.array(ids, numpy.uint32).tobytes())
    return {"milliseconds": milliseconds, "digest": digest.hexdigest()}


def write_rows(encode, lists, prompts, output):
    with open(output, "w") as rows:
        for first in range(0, len(prompts), BATCH):
            for ids in lists(encode(prompts[first : first + BATCH])):
                rows.write(json.dumps({"input_ids": ids}, separators=(",", ":")) + "\n")


def main(peer, file, texts_file, output=None):
    load = {"fastokens": fastokens, "gigatoken": gigatoken, "tokenizers": tokenizers}[peer]
    package = importlib.import_module(peer)
    if peer == "gigatoken":
        importlib.import_module("awkward")
    imports = (time.perf_counter() - STARTED) * 1000
    with open(texts_file, encoding="utf-8") as source:
        texts = json.load(source)
    start = time.perf_counter()
    encode, lists = load(package, file)
    if not output:
        # Some of the loading waits for the first call.
        encode(["Hello"])
        return [time_documents(encode, lists, documents) for documents in texts]
    write_rows(encode, lists, texts, output)
    return {"milliseconds": (time.perf_counter() - start) * 1000, "imports": imports}


print(json.dumps(main(*sys.argv[1:])))
