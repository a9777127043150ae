import json
import resource
import sys
import time

from tokenizers import Tokenizer


def prepare(file, source=None, special_tokens=None, chats=None, texts=None):
    rust = Tokenizer.from_file(file)
    if texts:
        encode = lambda text: rust.encode(text, add_special_tokens=False).ids
    else:
        from transformers import PreTrainedTokenizerFast

        tokenizer = PreTrainedTokenizerFast(tokenizer_object=rust, chat_template=source, **special_tokens)
        rust = tokenizer.backend_tokenizer
        encode = lambda chat: tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)

    def call(_number):
        rust.model._clear_cache()
        return [encode(item) for item in texts or chats]

    return call


if __name__ == "__main__":
    start = time.perf_counter()
    Tokenizer.from_file(sys.argv[1])
    milliseconds = (time.perf_counter() - start) * 1000
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"milliseconds": milliseconds, "peak": peak}))
