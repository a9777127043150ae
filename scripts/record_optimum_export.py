"""Exports a model with optimum in fp32, fp16, int8 and 4 bits, under the names that such files have on the Hub.

Run with optimum-onnx[onnxruntime], onnx-ir and accelerate installed:
    python scripts/record_optimum_export.py                 the tests' tiny export
    python scripts/record_optimum_export.py MODEL FOLDER    any model, for the benchmark
"""

import shutil
import sys
import tempfile
from pathlib import Path

import onnx
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from optimum.exporters.onnx import main_export

ROOT = Path(__file__).resolve().parent.parent / "test/fixtures/models"
TEXT_FILES = ["config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]


def save(graph, path):
    data = path.with_suffix(".onnx_data")
    data.unlink(missing_ok=True)
    onnx.save(graph, path, save_as_external_data=True, location=data.name)


def export(source, folder):
    graphs = folder / "onnx"
    graphs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch) / "model.onnx"
        for dtype, name in [("fp16", "model_fp16.onnx"), ("fp32", "model.onnx")]:
            main_export(str(source), scratch, task="text-generation-with-past", dtype=dtype, do_validation=False)
            save(onnx.load(made), graphs / name)
        for path in Path(scratch).iterdir():
            if path.name in TEXT_FILES:
                shutil.copy(path, folder)
        quantize_dynamic(made, graphs / "model_quantized.onnx", weight_type=QuantType.QInt8)
        quantizer = MatMulNBitsQuantizer(onnx.load(made), block_size=32, is_symmetric=True, accuracy_level=4)
        quantizer.process()
        save(quantizer.model.model, graphs / "model_q4.onnx")


if len(sys.argv) > 1:
    export(sys.argv[1], Path(sys.argv[2]))
else:
    shutil.rmtree(ROOT / "exported", ignore_errors=True)
    export(ROOT / "smollm2", ROOT / "exported")
