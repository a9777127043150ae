import type { BindToolsInput } from "@langchain/core/language_models/chat_models";
import type { BaseMessage } from "@langchain/core/messages";
import { ChatPromptValue } from "@langchain/core/prompt_values";
import {
  type BaseMessagePromptTemplateLike,
  BasePromptTemplate,
  ChatPromptTemplate,
  MessagesPlaceholder,
} from "@langchain/core/prompts";
import type { InputValues, PartialValues } from "@langchain/core/utils/types";
import { adapt, type Template } from "../../chat/index.ts";
import { planTurn } from "../../inference/turn.ts";
import { loadTemplate } from "../../sources/index.ts";
import { requestOf } from "./messages.ts";

export interface ChatcPromptFields {
  /** A template, or a source that `loadTemplate` takes. */
  template: Template | string;
  /** A chat prompt, or what `ChatPromptTemplate.fromMessages` takes. By default the input's `messages` are the chat. */
  messages?: ChatPromptTemplate | BaseMessagePromptTemplateLike[];
  tools?: BindToolsInput[];
  /** The rest of the request, such as `enable_thinking` or `add_generation_prompt`. */
  variables?: Record<string, unknown>;
}

/** Text for a completion model. A chat model takes the messages, so no template is applied twice. */
class RenderedChat extends ChatPromptValue {
  constructor(
    messages: BaseMessage[],
    readonly value: string,
  ) {
    super(messages);
  }

  override toString(): string {
    return this.value;
  }
}

/** A LangChain prompt whose text is what a model's chat template makes of its messages. */
export class ChatcPromptTemplate extends BasePromptTemplate<InputValues, ChatPromptValue> {
  override lc_serializable = false;
  readonly #fields: ChatcPromptFields;
  readonly #chat: ChatPromptTemplate;
  #template: Template | string;

  constructor(fields: ChatcPromptFields) {
    const { template, messages = [new MessagesPlaceholder("messages")] } = fields;
    if (!template) throw new Error("ChatcPromptTemplate needs { template }: a template, or where to load it from");
    const chat = Array.isArray(messages) ? ChatPromptTemplate.fromMessages(messages) : messages;
    super({ inputVariables: chat.inputVariables });
    this.#fields = fields;
    this.#chat = chat;
    this.#template = template;
  }

  _getPromptType(): string {
    return "chatc";
  }

  async partial(values: PartialValues): Promise<ChatcPromptTemplate> {
    return new ChatcPromptTemplate({
      ...this.#fields,
      template: this.#template,
      messages: await this.#chat.partial(values),
    });
  }

  async format(values: InputValues): Promise<string> {
    return (await this.formatPromptValue(values)).toString();
  }

  async formatPromptValue(values: InputValues): Promise<ChatPromptValue> {
    const template = typeof this.#template === "string" ? await loadTemplate(this.#template) : this.#template;
    this.#template = template;
    const messages = await this.#chat.formatMessages(values);
    const request = requestOf(messages, this.#fields.tools, this.#fields.variables);
    // Who asks for no generation prompt wants a finished chat, as from transformers.
    if (request.add_generation_prompt === false) request.continue_final_message ??= false;
    return new RenderedChat(messages, template.apply(adapt(template, planTurn(request).request)));
  }
}
