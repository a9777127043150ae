"""Records test/fixtures/gguf: what llama.cpp makes of tiny models and vocabularies, and what gguf reads from blocks.

Run with torch, transformers and sentencepiece installed, and llama.cpp's programs on the path:

    python scripts/record_gguf.py LLAMA_CPP_SOURCE [encodings | tokenizers | MODEL ...]
"""

import base64
import io
import json
import random
import re
import runpy
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

SOURCE = Path(sys.argv[1])
sys.path[:0] = [str(SOURCE), str(SOURCE / "gguf-py")]

import gguf
import numpy as np

REPOSITORY = Path(__file__).resolve().parent.parent
MODELS = REPOSITORY / "test/fixtures/models"
ROOT = REPOSITORY / "test/fixtures/gguf"
SCRATCH = Path(tempfile.mkdtemp())
TYPES = "Q8_0 Q4_0 Q4_1 Q5_0 Q5_1 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS".split()
# The tiny models, without what llama.cpp doesn't implement.
CHANGES = {
    "llama": dict(intermediate_size=64),
    "qwen2": dict(vocab_size=265),  # AutoTokenizer adds an end token for this family.
    "qwen3": dict(attention_bias=False),
    "qwen3-moe": dict(attention_bias=False, mlp_only_layers=[], num_hidden_layers=2, num_experts=4,
                      moe_intermediate_size=32),
    "qwen3_5": dict(attention_bias=False, linear_key_head_dim=32, linear_value_head_dim=32, num_hidden_layers=4,
                    full_attention_interval=4, intermediate_size=32,
                    rope_parameters=dict(rope_type="default", rope_theta=1e4, partial_rotary_factor=0.5, mrope_section=[2, 1, 1])),
    "qwen3_5-moe": dict(vocab_size=280, linear_key_head_dim=16, linear_value_head_dim=16, num_experts_per_tok=2,
                        num_hidden_layers=4, full_attention_interval=4,
                        rope_parameters=dict(rope_type="default", rope_theta=1e4, partial_rotary_factor=0.5, mrope_section=[2, 1, 1])),
    "granite": {},
    "smollm3": dict(attention_bias=False, mlp_bias=False, num_hidden_layers=4, no_rope_layers=..., intermediate_size=16),
    "ministral3": {},
    "phi3": dict(original_max_position_embeddings=8),
    "gemma3": dict(attention_bias=False, sliding_window_pattern=6, num_hidden_layers=6, intermediate_size=16),
    "gemma4": dict(
        num_global_key_value_heads=..., vocab_size_per_layer_input=264, num_hidden_layers=4, intermediate_size=32,
        hidden_size_per_layer_input=32,
        layer_types=["sliding_attention", "full_attention"] * 2,
    ),
    "gemma4-moe": dict(attention_bias=False),
    "lfm2": dict(conv_bias=False, num_hidden_layers=3),
}
FRAGMENTS = [
    *" |  |     |\n|\n\n|\r\n|\t|\u00a0|\u0085|\ufeff|\u3000|'s|'S|'LL|'|don't|Hello|world|HTTPServer|camelCase".split("|"),
    *"ÉCOLE école Привет 日本語 かな 한국어 😀 1 23 4567 ٣ ² ! ... $ + < > ^ | ` / ( _ \x04 ▁ 。 <|turn|> <think> </s>".split(" "),
]


def write_json(name, value):
    (ROOT / name).write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf8")


def record_encodings():
    generator = np.random.default_rng(0)
    cases = {}
    for name in TYPES:
        kind = gguf.GGMLQuantizationType[name]
        values, size = gguf.GGML_QUANT_SIZES[kind]
        while True:
            blocks = generator.integers(256, size=2 * size, dtype=np.uint8)
            decoded = gguf.dequantize(blocks, kind)
            if np.isfinite(decoded).all():
                break
        cases[name] = dict(type=int(kind), blocks=base64.b64encode(blocks).decode(), values=base64.b64encode(decoded).decode())
    write_json("encodings.json", cases)


def llama_cpp_ids(metadata, text):
    path = SCRATCH / "vocabulary.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    for key, value in metadata.items():
        writer.add_key_value(key, value, gguf.GGUFValueType.UINT32 if type(value) is int else gguf.GGUFValueType.get_type(value))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    command = ["llama-tokenize", "-m", path, "--stdin", "--ids", "--no-escape", "--log-disable"]
    return json.loads(subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout)


def record_tokenizers():
    import sentencepiece
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    generator = random.Random(0)
    lines = ["".join(generator.choices(FRAGMENTS, k=12)) for _ in range(40)]
    text = "".join(lines)
    plain = [part for line in lines for part in re.split(r"<\|turn\|>|<think>|</s>", line) if part]

    def with_added(tokens, types):
        added = {"<|turn|>": 3, "<think>": 4, "<|endoftext|>": 3}
        return {"tokenizer.ggml.tokens": tokens + list(added), "tokenizer.ggml.token_type": types + list(added.values())}

    # Trained with no splitting, its merges cross every boundary that a pre-tokenizer could put in the wrong place.
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    bpe.train_from_iterator(plain, trainers.BpeTrainer(vocab_size=750, initial_alphabet=alphabet, show_progress=False))
    model = json.loads(bpe.to_str())["model"]
    # No merge makes the first of these, and llama.cpp takes the second for a control token.
    tokens = sorted(model["vocab"], key=model["vocab"].get) + ["Case", "Ġworld", "</s>"]
    tokens = list(dict.fromkeys(tokens))
    merges = [" ".join(pair) for pair in model["merges"]]
    byte_level = {"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.merges": merges, **with_added(tokens, [1] * len(tokens))}
    patterns = (REPOSITORY / "inference/tokenizer/gguf/word-patterns.ts").read_text(encoding="utf8")
    names = " ".join(re.findall(r'\[\s*"([a-z][\w. -]+)",\s*\{', patterns)).split()
    names.remove("pixtral")  # Older builds of llama.cpp take it for Llama 3's, and newer ones for tekken.

    stored = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(plain), model_writer=stored, model_type="bpe", vocab_size=560, byte_fallback=True,
        normalization_rule_name="identity", remove_extra_whitespaces=False, allow_whitespace_only_pieces=True,
        split_by_unicode_script=False, character_coverage=0.98, minloglevel=2,
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=stored.getvalue())
    ids = range(pieces.vocab_size())
    spelled = [pieces.id_to_piece(i) for i in ids]
    types = [2 if pieces.is_unknown(i) else 3 if pieces.is_control(i) else 6 if pieces.is_byte(i) else 1 for i in ids]
    scores = [pieces.get_score(i) for i in ids] + [0.0] * 3
    scored = {"tokenizer.ggml.model": "llama", "tokenizer.ggml.scores": scores, **with_added(spelled, types)}
    pairs = [f"{t[:i]} {t[i:]}" for t in spelled for i in range(1, len(t)) if {t[:i], t[i:]} <= set(spelled)]
    gemma4 = {"tokenizer.ggml.model": "gemma4", "tokenizer.ggml.merges": pairs, "tokenizer.ggml.bos_token_id": 1}

    kinds = [
        (byte_level, [{"tokenizer.ggml.pre": name, "tokenizer.ggml.bos_token_id": 0} for name in names]),
        (scored, [
            {},
            {"tokenizer.ggml.add_space_prefix": False, "tokenizer.ggml.add_bos_token": False},
            {"tokenizer.ggml.scores": [-1000.0] * len(scores), "tokenizer.ggml.add_eos_token": True},
            {"general.name": "Phi3"},
            gemma4,
        ]),
    ]
    recorded = []
    for shared, variations in kinds:
        by_ids = {}
        for changes in variations:
            by_ids.setdefault(tuple(llama_cpp_ids(shared | changes, text)), []).append(changes)
        recorded.append(dict(shared=shared, cases=[dict(variations=alike, ids=ids) for ids, alike in by_ids.items()]))
    write_json("tokenizers.json", dict(text=text, kinds=recorded))


def convert(folder, path):
    """Runs llama.cpp's converter. The tiny models' tokenizer is GPT-2's kind, whatever their family usually has."""
    import conversion

    config = conversion.ModelBase.load_hparams(folder, False)
    kind = conversion.get_model_class(conversion.get_model_architecture(config, conversion.ModelType.TEXT))
    kind.set_vocab = kind._set_vocab_gpt2
    kind.get_vocab_base_pre = lambda *_: "gpt-2"
    sys.argv = ["", str(folder), "--outtype", "bf16", "--outfile", str(path), "--model-name", "tiny"]
    if hasattr(kind, "opt_num_mtp_layers"):
        sys.argv.append("--no-mtp")
    runpy.run_path(str(SOURCE / "convert_hf_to_gguf.py"), run_name="__main__")


def make_model(name):
    """The converter reads config.json as it stands, and needs `architectures`."""
    import record_tiny_models
    import torch
    from transformers import AutoConfig
    from transformers.models.auto import modeling_auto as auto

    folder = SCRATCH / name
    with torch.no_grad():
        _, config = record_tiny_models.make(name, folder, CHANGES[name])
    classes = auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES if "text_config" in config else auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    whole = AutoConfig.for_model(**json.loads(json.dumps(config))).to_dict()
    (folder / "config.json").write_text(json.dumps(whole | dict(architectures=[classes[config["model_type"]]])))
    return folder


def llama_cpp_steps(path, ids):
    """Log probabilities after a short and a long prompt, from the same values as float32, so that nothing is rounded."""
    wide = SCRATCH / "wide.gguf"
    subprocess.run(["llama-quantize", path, wide, "F32", "1"], capture_output=True, check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--port {port} -c 512 -np 1 -t 1 -fa off -ctk f32 -ctv f32 --no-jinja --chat-template chatml".split()
    log = SCRATCH / "server.log"
    server = subprocess.Popen(["llama-server", "-m", wide, *flags], stdout=log.open("w"), stderr=subprocess.STDOUT)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def step(length):
        # The grammar keeps the reply valid UTF-8, without which the server gives no probabilities.
        asked = dict(prompt=ids[:length], n_predict=1, n_probs=1000, cache_prompt=False, grammar='root ::= "a"')
        request = urllib.request.Request(f"http://127.0.0.1:{port}/completion", json.dumps(asked).encode())
        top = json.load(opener.open(request))["completion_probabilities"][0]["top_logprobs"]
        return dict(length=length, logprobs=[round(one["logprob"], 4) for one in sorted(top, key=lambda one: one["id"])])

    try:
        while "server is listening" not in log.read_text():
            if server.poll() is not None:
                raise RuntimeError(log.read_text()[-1500:])
            time.sleep(0.1)
        return [step(13), step(300)]
    finally:
        server.kill()


def record_model(name):
    convert(make_model(name), ROOT / f"{name}.gguf")
    ids = json.loads((MODELS / name / "expected.json").read_text())["ids"]
    write_json(f"{name}.json", llama_cpp_steps(ROOT / f"{name}.gguf", ids))


if __name__ == "__main__":
    others = dict(encodings=record_encodings, tokenizers=record_tokenizers)
    for part in sys.argv[2:] or [*others, *CHANGES]:
        others[part]() if part in others else record_model(part)
