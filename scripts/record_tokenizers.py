"""Trains the small tokenizers of test/fixtures/tokenizers, and records what the Rust library and transformers make of them.

Usage: python scripts/record_tokenizers.py [FOLDER [TEXTS]]
"""

import json
import random
import sys
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

FOLDER = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "test/fixtures/tokenizers"
TEXTS = int(sys.argv[2]) if len(sys.argv) > 2 else 40

PROSE = [
    "The user asks, and the assistant answers in the end.  It's 2025: 12 + 30 = 42!\n\nThen the tool runs.",
    "héllo wörld, the café is there;   these are the things that they said ٣٣ ½½ 你好 \u0085\u0085 \ufeff\ufeff",
] * 4
CONTROLS = ["<s>", "</s>", "<|user|>", "<|assistant|>", "<|system|>", "<|end|>", "<|image|>"]
ODD = [*" \n\t\r\u0085\ufeff\u00a0\u3000▁_-.'<|>0٣½ⅧéＡ你🙂\x04", "e\u0301", "  ", "'s", "＜s＞", "<|END|>", "<think>", "<w>", "<l>"]
WORDS = " ".join(PROSE[:2]).split()
TAGGED = (
    "{% for m in messages %}{{ '<|' + m.role + '|>' }}{% if m.role == 'assistant' %}Reply:"
    "{% generation %}{{ m.content }}{% endgeneration %}{% else %}{{ m.content }}{% endif %}.<|end|>{% endfor %}"
)
REPLIES = ["the answer", " héllo  wörld", "12 🙂", "🙂 你好 they said", "there <think> then"]
SENTENCEPIECE_DECODER = decoders.Sequence(
    [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
)


def train(normalizer, pre_tokenizer, decoder, *, byte_level=False, prose=PROSE, size=70, added=None, **options):
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.decoder = normalizer, pre_tokenizer, decoder
    # A byte is left out, as some real vocabularies do.
    alphabet = set(pre_tokenizers.ByteLevel.alphabet()) - {"Ą"} if byte_level else set("<|>/")
    own = [] if byte_level else ["<unk>"] + [f"<0x{byte:02X}>" for byte in range(256 * options.get("byte_fallback", 0))]
    size += len(own) + (256 if byte_level else 50)
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=sorted(alphabet), special_tokens=own)
    tokenizer.train_from_iterator(prose, trainer)
    definition = json.loads(tokenizer.to_str())
    definition["added_tokens"] = definition["added_tokens"][:1]
    return with_added(Tokenizer.from_str(json.dumps(definition)), **(added or {}))


def with_added(tokenizer, normalized=False, rstrip=False):
    tokenizer.add_special_tokens([AddedToken(token, normalized=normalized, rstrip=rstrip) for token in CONTROLS])
    word, left = AddedToken("<w>", single_word=True, normalized=False), AddedToken("<l>", lstrip=True, normalized=False)
    tokenizer.add_tokens([AddedToken("<think>", normalized=normalized), word, left])
    return tokenizer


def unigram():
    letters = [(letter, -5.0) for letter in sorted(set("".join(PROSE + CONTROLS + [TAGGED])) - {" "})]
    pieces = [("<unk>", 0.0), ("</s>", 0.0), ("▁", -2.0), ("▁the", -3.0), ("er", -4.1), ("an", -4.3), *letters]
    tokenizer = Tokenizer(models.Unigram(pieces, 0))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    return with_added(tokenizer)


def build():
    p, n = pre_tokenizers, normalizers
    fallback = {"unk_token": "<unk>", "byte_fallback": True, "fuse_unk": True}
    words = p.Split(Regex(r"(?i:'s|'t)|<[^ ]+>|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|\s+(?!\S)|\s+"), "isolated")
    to_bytes = p.ByteLevel(add_prefix_space=False, use_regex=False)
    digits = p.Sequence([p.Digits(individual_digits=True), p.ByteLevel(add_prefix_space=False)])
    prepend = n.Sequence([n.Prepend("▁"), n.Replace(" ", "▁")])
    marks = p.Sequence([p.Punctuation("merged_with_previous"), p.Digits(), p.Metaspace(prepend_scheme="first")])
    spelled = PROSE + ["<|end|> <s>"] * 30
    return {
        "byte-level": train(None, digits, decoders.ByteLevel(), byte_level=True),
        "merging": train(
            n.NFKC(), p.Sequence([words, to_bytes]), decoders.ByteLevel(), byte_level=True, prose=spelled, ignore_merges=True
        ),
        "metaspace": train(None, p.Metaspace(prepend_scheme="first", split=False), SENTENCEPIECE_DECODER, **fallback),
        "stripping": train(prepend, None, SENTENCEPIECE_DECODER, added={"rstrip": True}, **fallback),
        "normalized": train(
            n.Sequence([n.NFKC(), n.Lowercase(), prepend]), None, SENTENCEPIECE_DECODER, added={"normalized": True}, **fallback
        ),
        "splitting": train(None, marks, decoders.Metaspace(), unk_token="<unk>"),
        "unigram": unigram(),
    }


def record(tokenizer):
    rng = random.Random(1)
    pools = [ODD, ODD, WORDS, WORDS, [" "], CONTROLS]
    texts = ["".join(rng.choice(rng.choice(pools)) for _ in range(rng.randint(1, 12))) for _ in range(TEXTS)]
    texts += ["a<w> <w>b <w>", "a \u0085 \u0085\u0085b\ufeff\ufeff c", "x٣٣½½12", "t\x04he", "the<s>the</s> the"]
    encoded = [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
    chats = [[{"role": "user", "content": "ask"}, {"role": "assistant", "content": reply}] * 2 for reply in REPLIES]
    fast = PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(tokenizer.to_str()), chat_template=TAGGED)
    masks = [fast.apply_chat_template(chat, return_assistant_tokens_mask=True)["assistant_masks"] for chat in chats]
    return {
        "texts": [[text, ids, tokenizer.decode(ids, skip_special_tokens=False)] for text, ids in zip(texts, encoded)],
        "template": TAGGED,
        "masks": [[chat, "".join(map(str, mask))] for chat, mask in zip(chats, masks)],
    }


if __name__ == "__main__":
    for name, tokenizer in build().items():
        (FOLDER / name).mkdir(parents=True, exist_ok=True)
        tokenizer.save(str(FOLDER / name / "tokenizer.json"), pretty=False)
        recorded = record(Tokenizer.from_file(str(FOLDER / name / "tokenizer.json")))
        (FOLDER / name / "recorded.json").write_text(json.dumps(recorded, separators=(",", ":")) + "\n")
