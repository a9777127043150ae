// "chatc": what runs in Node, browsers and workers alike.
export type { Message, Request } from "../runtime/chat/request.ts";
export type { RenderOptions, Template } from "../runtime/chat/template.ts";
export { TemplateError } from "../runtime/errors.ts";
export { parseJson } from "../runtime/json/parse.ts";
export { type CompileOptions, compile } from "./compile.ts";
export { type Trace, trace } from "./trace/trace.ts";
