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
import type { Template } from "../../chat/index.ts";
import type { PromptTokenizer } from "../../inference/tokenizer/chat-tokenizer.ts";
import { preparePrompt } from "../../inference/tokenizer/prepare.ts";
import { refuseForgery, tokenizerOrTemplate } from "../../inference/tokenizer/refuse-forgery.ts";
import { loadTemplate } from "../../sources/index.ts";
import { requestOf } from "./messages.ts";

export interface ChatcPromptFields {
  /** A template, or a source that `loadTemplate` takes. */
  template: Template | string;
  /** A chat prompt, or what `ChatPromptTemplate.fromMessages` takes. By default the input's `messages` are the chat. */
  messages?: ChatPromptTemplate | BaseMessagePromptTemplateLike[];
  /** Tools to show in the prompt. */
  tools?: BindToolsInput[];
  /** Template variables and other fields of the request, such as `add_generation_prompt`. */
  variables?: Record<string, unknown>;
  /** `reject`, the default, throws if a message or a tool holds a control token. `parse` allows that. */
  controlTokens?: "reject" | "parse";
}

interface Loaded {
  template: Template;
  /** Knows the control tokens. */
  model: PromptTokenizer | Template;
}

async function load({ template: source, controlTokens }: ChatcPromptFields): Promise<Loaded> {
  if (typeof source !== "string") return { template: source, model: source };
  const template = await loadTemplate(source);
  return { template, model: controlTokens === "parse" ? template : await tokenizerOrTemplate(source, { template }) };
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
  #loaded: Loaded | undefined;

  constructor(fields: ChatcPromptFields) {
    const { template, controlTokens = "reject", messages = [new MessagesPlaceholder("messages")] } = fields;
    if (!template) throw new Error("ChatcPromptTemplate needs { template }: a template, or where to load it from");
    if (controlTokens !== "reject" && controlTokens !== "parse")
      throw new Error('controlTokens must be "reject" or "parse", since a token can\'t be escaped in text');
    const chat = Array.isArray(messages) ? ChatPromptTemplate.fromMessages(messages) : messages;
    super({ inputVariables: chat.inputVariables });
    this.#fields = fields;
    this.#chat = chat;
  }

  _getPromptType(): string {
    return "chatc";
  }

  async partial(values: PartialValues): Promise<ChatcPromptTemplate> {
    const partial = new ChatcPromptTemplate({ ...this.#fields, messages: await this.#chat.partial(values) });
    partial.#loaded = this.#loaded;
    return partial;
  }

  async format(values: InputValues): Promise<string> {
    return (await this.formatPromptValue(values)).toString();
  }

  async formatPromptValue(values: InputValues): Promise<ChatPromptValue> {
    this.#loaded ??= await load(this.#fields);
    const { template, model } = this.#loaded;
    const messages = await this.#chat.formatMessages(values);
    const request = requestOf(messages, this.#fields.tools, this.#fields.variables);
    const { adapted } = preparePrompt(template, request, { mayFinish: true });
    if (this.#fields.controlTokens !== "parse")
      refuseForgery(model, adapted.request, 'To allow it, set controlTokens: "parse"');
    return new RenderedChat(messages, adapted.prompt);
  }
}
