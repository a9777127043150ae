"""Exports a tiny model in 4 bits with onnxruntime-genai, and records that library's own greedy reply from it.

Run with transformers, torch, onnx, onnx-ir and onnxruntime-genai installed: python scripts/record_genai_export.py
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import onnxruntime_genai as genai
from tokenizers import Tokenizer

ROOT = Path(__file__).resolve().parent.parent / "test/fixtures/models"
OUTPUT = ROOT / "genai"

shutil.rmtree(OUTPUT, ignore_errors=True)
with tempfile.TemporaryDirectory() as scratch:
    source = shutil.copytree(ROOT / "smollm2", Path(scratch) / "source")
    config = json.loads((source / "config.json").read_text()) | dict(architectures=["LlamaForCausalLM"])
    (source / "config.json").write_text(json.dumps(config))
    subprocess.run([sys.executable, "-m", "onnxruntime_genai.models.builder", "-i", source, "-o", OUTPUT, "-p", "int4",
                    "-e", "cpu", "-c", Path(scratch) / "cache", "--extra_options", "hf_token=false"], check=True)

chat = json.loads((ROOT / "smollm2/expected.json").read_text(encoding="utf8"))["chat"]
model = genai.Model(str(OUTPUT))
parameters = genai.GeneratorParams(model)
parameters.set_search_options(do_sample=False, max_length=len(chat["prompt"]) + 24)
generator = genai.Generator(model, parameters)
generator.append_tokens(chat["prompt"])
while not generator.is_done():
    generator.generate_next_token()
reply = generator.get_sequence(0).tolist()[len(chat["prompt"]):]
text = Tokenizer.from_file(str(OUTPUT / "tokenizer.json")).decode(reply)
expected = dict(chat=chat | dict(reply=reply, text=text))
(OUTPUT / "expected.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n", encoding="utf8")
