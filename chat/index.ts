// "chatc": what runs in Node, browsers and workers alike.

export { type CompileOptions, compile } from "../compiler/compile.ts";
export type { Message, Request } from "../runtime/chat/request.ts";
export type { RenderOptions, Template } from "../runtime/chat/template.ts";
export { TemplateError } from "../runtime/errors.ts";
export { parseJson } from "../runtime/json/parse.ts";
export { type AdaptOptions, adapt } from "./adapt/adapt.ts";
export type { Change } from "./adapt/changes.ts";
export { defineFormat, type Format, formats } from "./formats/formats.ts";
export type { Delimiters } from "./formats/table.ts";
export type { ResponseFormat, ToolChoice } from "./plan/rules.ts";
export { replyGrammar } from "./reply/grammar/reply-grammar.ts";
export type { CallPiece, ReplyMessage, ReplyParser, ReplyPiece, ToolCall } from "./reply/message.ts";
export { type OpenAIMessage, toOpenAI } from "./reply/message.ts";
export { createReplyParser, parseReply } from "./reply/reply.ts";
export { type Trace, trace } from "./trace/trace.ts";
