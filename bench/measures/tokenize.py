import json
import resource
import sys
import time

from tokenizers import Tokenizer


def prepare(file, source, special_tokens, chats):
    from transformers import PreTrainedTokenizerFast

    rust = Tokenizer.from_file(file)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=rust, chat_template=source, **special_tokens)

    def call(_number):
        tokenizer.backend_tokenizer.model._clear_cache()
        return [tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False) for chat in chats]

    return call


if __name__ == "__main__":
    start = time.perf_counter()
    Tokenizer.from_file(sys.argv[1])
    milliseconds = (time.perf_counter() - start) * 1000
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"milliseconds": milliseconds, "peak": peak}))
