from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast


def prepare(file, source=None, special_tokens=None, chats=None, texts=None):
    rust = Tokenizer.from_file(file)
    if texts:
        encode = lambda text: rust.encode(text, add_special_tokens=False).ids
    else:
        tokenizer = PreTrainedTokenizerFast(tokenizer_object=rust, chat_template=source, **special_tokens)
        rust = tokenizer.backend_tokenizer
        encode = lambda chat: tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)

    def call(_number):
        rust.model._clear_cache()
        return [encode(item) for item in texts or chats]

    return call
