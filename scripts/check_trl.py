"""Checks that TRL's trainers take a step on `chatc dataset`'s output, and see the ids and labels that were meant.

    pip install trl torch
    npm run build && python scripts/check_trl.py

The model is tiny and random. Its template prints a BOS and a newline after each end token, and its tokenizer adds a
BOS of its own, so a doubled token shows. What is meant is spelled out here, with no help from chatc.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import datasets
import torch
import transformers
import trl
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

ROOT = Path(__file__).resolve().parent.parent
CHATC = ROOT / json.loads((ROOT / "package.json").read_text())["bin"]["chatc"]
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<turn>{{ m.role }}\n{{ m.content }}<end>\n{% endfor %}"
    "{% if add_generation_prompt %}<turn>assistant\n{% endif %}"
)
BATCH_SIZE = 2
CASES = [("Is 7 prime?", "Yes.", "No, it is even."), ("Summer in French?", "Été", "Hiver")]


def save_model(folder):
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = Tokenizer(models.BPE({letter: index for index, letter in enumerate(letters)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(["<s>", "<turn>", "<end>", "<pad>"])
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", len(letters))])
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="<end>", pad_token="<pad>", chat_template=TEMPLATE
    ).save_pretrained(folder)
    config = transformers.LlamaConfig(
        vocab_size=len(letters) + 4, hidden_size=16, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)


def convert(folder, rows, *flags):
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    done = subprocess.run(["node", CHATC, "dataset", folder, *flags], input=lines, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return datasets.Dataset.from_list([json.loads(line) for line in done.stdout.splitlines()])


# The next three are the recipes of docs/reference/training/training.md.
class TokenizedDPO(trl.DPOTrainer):
    def _prepare_dataset(self, dataset, *_):
        return dataset


class TokenizedKTO(trl.KTOTrainer):
    def _prepare_dataset(self, dataset, _, args, name):
        rotate = lambda rows: {"KL_completion_ids": rows["completion_ids"][-1:] + rows["completion_ids"][:-1]}
        return dataset.shuffle(seed=args.seed).map(rotate, batched=True, batch_size=args.per_device_train_batch_size)


def prepare_text(dataset, tokenizer):
    tokenizer.add_bos_token = False
    answers = {"text", "completion", "chosen", "rejected"} & set(dataset.column_names)
    return dataset.map(lambda row: {name: row[name].rstrip() for name in answers})


def step(trainer_class, config_class, folder, dataset, tokenizer):
    """Takes a step, and gives each sequence of its batch as (all ids, trained ids, KTO's label)."""
    args = config_class(
        output_dir=folder / "out", max_steps=1, per_device_train_batch_size=BATCH_SIZE, use_cpu=True, bf16=False,
        report_to="none", save_strategy="no", disable_tqdm=True, gradient_checkpointing=False,
    )
    trainer = trainer_class(model=str(folder), args=args, train_dataset=dataset, processing_class=tokenizer)
    trainer.remove_callback(transformers.PrinterCallback)
    seen = []
    training_step = trainer.training_step

    def record(model, batch, *rest):
        trained = batch["labels"] != -100 if "labels" in batch else batch["completion_mask"].bool()
        targets = batch.get("labels", batch["input_ids"])
        for row, ids in enumerate(batch["input_ids"]):
            label = bool(batch["label"][row]) if "label" in batch else None
            seen.append((ids[batch["attention_mask"][row].bool()].tolist(), targets[row][trained[row]].tolist(), label))
        return training_step(model, batch, *rest)

    trainer.training_step = record
    result = trainer.train()
    assert result.global_step == 1 and 0 < result.training_loss < float("inf"), result
    return sorted(seen)


def check(folder, name, trainer, config, dataset, meant, prepare=None):
    """`meant` has each sequence as (whole text, trained text, KTO's label)."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = lambda text: tokenizer.encode(text, add_special_tokens=False)
    expected = sorted((ids(whole), ids(trained), label) for whole, trained, label in meant)
    seen = step(trainer, config, folder, prepare(dataset, tokenizer) if prepare else dataset, tokenizer)
    print("ok  " if seen == expected else "FAIL", name)
    for whole, trained, _ in [] if seen == expected else seen:
        print(f"     saw {tokenizer.decode(whole)!r}, and trained {tokenizer.decode(trained)!r}")
    return seen == expected


def prompt(question):
    return f"<s><turn>user\n{question}<end>\n<turn>assistant\n"


def check_chats(folder):
    user, assistant = (lambda text, role=role: {"role": role, "content": text} for role in ["user", "assistant"])
    rows = [
        {"messages": [user(question), {**assistant(bad), "weight": 0}, user("Again"), assistant(good)]}
        for question, good, bad in CASES
    ]
    meant = [
        (f"{prompt(question)}{bad}<end>\n<turn>user\nAgain<end>\n<turn>assistant\n{good}<end>\n", f"{good}<end>", None)
        for question, good, bad in CASES
    ]
    yield check(folder, "SFT, chats, --mask", trl.SFTTrainer, trl.SFTConfig, convert(folder, rows, "--mask"), meant)


def check_answers(folder):
    completions = [{"prompt": question, "completion": good} for question, good, _ in CASES]
    pairs = [{"prompt": question, "chosen": good, "rejected": bad} for question, good, bad in CASES]
    labelled = [{**row, "label": index == 0} for index, row in enumerate(completions)]
    for name, rows, trainer, tokenized_trainer, config in [
        ("SFT", completions, trl.SFTTrainer, trl.SFTTrainer, trl.SFTConfig),
        ("DPO", pairs, trl.DPOTrainer, TokenizedDPO, trl.DPOConfig),
        ("KTO", labelled, trl.KTOTrainer, TokenizedKTO, trl.KTOConfig),
    ]:
        def meant(end, start=""):
            return [
                (start + prompt(row["prompt"]) + row[column] + end, row[column] + end, row.get("label"))
                for row in rows
                for column in row.keys() - {"prompt", "label"}
            ]

        text, tokens = convert(folder, rows), convert(folder, rows, "--tokenize")
        yield check(folder, f"{name}, --tokenize", tokenized_trainer, config, tokens, meant("<end>\n"))
        yield check(folder, f"{name}, text, prepared", trainer, config, text, meant("<end>"), prepare_text)
        doubled = meant("<end>\n<end>", "<s>")
        yield check(folder, f"{name}, text, unprepared: TRL doubles BOS and EOS", trainer, config, text, doubled)


if __name__ == "__main__":
    datasets.disable_progress_bars()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print(", ".join(f"{package.__name__} {package.__version__}" for package in [trl, transformers, datasets, torch]))
    with tempfile.TemporaryDirectory() as scratch:
        save_model(Path(scratch))
        results = [*check_chats(Path(scratch)), *check_answers(Path(scratch))]
    sys.exit(not all(results))
