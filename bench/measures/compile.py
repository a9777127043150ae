from transformers.utils.chat_template_utils import _compile_jinja_template


def prepare(source, variables):
    return lambda number: _compile_jinja_template(f"{source}{number}").render(variables)
