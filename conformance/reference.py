"""What Python transformers makes of a chat template. See docs/internals/conformance.md."""

import argparse
import functools
import json
import os
import signal
import sys
import warnings
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")

import jinja2
from jinja2.compiler import CodeGenerator
from jinja2.optimizer import Optimizer
from transformers.utils import chat_template_utils

SPECIAL_TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
SECONDS_PER_CASE = 10
MEMORY_BYTES = 2 << 30


class FixedClock(datetime):
    @classmethod
    def now(cls, tz=None):
        return cls(2025, 3, 7, 9, 5, 3)


chat_template_utils.datetime = FixedClock
# Python warns about generated code such as `5[0]`, once for every template.
warnings.simplefilter("ignore", SyntaxWarning)


@functools.cache
def bare_tokenizer(**special_tokens):
    # Imported late: it takes seconds, and plain rendering does without it.
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()), **special_tokens)


def load_model(source):
    """The tokenizer of a model folder or Hub id, or a bare one around a template file."""
    if Path(source).is_file():
        if Path(source).suffix.lower() in (".json", ".gguf"):
            sys.exit(f"transformers can't load {source} by itself: give the model's folder, or a template file")
        tokenizer = bare_tokenizer()
        tokenizer.chat_template = Path(source).read_text(encoding="utf-8-sig")
        return tokenizer
    from transformers import AutoTokenizer, ProcessorMixin

    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    if tokenizer.chat_template is None:
        # Only processors read chat_template.json.
        tokenizer.chat_template = ProcessorMixin.get_processor_dict(source)[0].get("chat_template")
    if tokenizer.chat_template is None:
        sys.exit(f"transformers finds no chat template in {source}")
    return tokenizer


def compile_unfolded(source):
    """Compiles without Jinja's constant folding, which changes what a few expressions mean."""
    with (
        patch.object(Optimizer, "visit", lambda self, node, *_: node),
        patch.object(CodeGenerator, "_output_child_to_const", side_effect=jinja2.nodes.Impossible),
    ):
        return chat_template_utils._compile_jinja_template.__wrapped__(source)


def outcome(case, model=None):
    # Set up outside the `try`: a broken installation must not pass for a failing template.
    if "variables" in case:
        compile_template = compile_unfolded if case.get("unfolded") else chat_template_utils._compile_jinja_template

        def run():
            return compile_template(case["template"]).render(case["variables"])
    else:
        tokenizer = bare_tokenizer(**SPECIAL_TOKENS) if model is None else model
        options = dict(case["request"])
        messages = options.pop("messages")

        def run():
            return tokenizer.apply_chat_template(
                messages, chat_template=case.get("template"), tokenize=False, **options
            )

    try:
        return {"text": run()}
    except jinja2.TemplateSyntaxError as error:
        return {"error": "syntax", "message": str(error)}
    except Exception as error:
        # raise_exception throws the base class; Jinja's own errors are subclasses.
        if type(error) is jinja2.TemplateError:
            return {"error": "raised", "message": str(error)}
        return {"error": "failed", "message": f"{type(error).__name__}: {error}"}


def record(folder):
    if (folder / "templates").is_dir():
        requests = json.loads((folder / "conversations.json").read_bytes())
        (folder / "expected").mkdir(exist_ok=True)
        for path in sorted((folder / "templates").glob("*.jinja")):
            template = path.read_bytes().decode()
            outcomes = {name: outcome({"template": template, "request": each}) for name, each in requests.items()}
            (folder / "expected" / f"{path.stem}.json").write_text(json.dumps(outcomes, indent=0) + "\n")
    for path in (folder / "language.jsonl", folder / "reports.jsonl"):
        if path.exists():
            cases = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
            path.write_text("".join(json.dumps({**case, "expected": outcome(case)}) + "\n" for case in cases))


def time_out(*_):
    raise TimeoutError(f"no outcome in {SECONDS_PER_CASE} s")


def serve(source):
    """Answers each line, a JSON case, with its outcome. Both are ASCII, so lone surrogates survive."""
    model = load_model(source) if source else None
    bounded = sys.platform == "linux"
    if bounded:
        import resource

        signal.signal(signal.SIGALRM, time_out)
    for line in sys.stdin.buffer:
        case = json.loads(line)
        # A generated template can ask for any amount of time or memory.
        if bounded and "variables" in case:
            limits = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, limits[1]))
            signal.alarm(SECONDS_PER_CASE)
            result = outcome(case)
            signal.alarm(0)
            resource.setrlimit(resource.RLIMIT_DATA, limits)
        else:
            result = outcome(case, model)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("record", help="write a corpus folder's outcomes").add_argument("folder", type=Path)
    commands.add_parser("serve", help="answer cases as JSON lines").add_argument(
        "source", nargs="?", help="a model folder, template file or Hub id, for cases without a template"
    )
    arguments = parser.parse_args()
    if arguments.command == "record":
        record(arguments.folder)
    else:
        serve(arguments.source)
