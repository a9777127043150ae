// "chatc/langchain"
export { type ChatcCallOptions, ChatcModel, type ChatcModelFields } from "./chat-model.ts";
export { type ChatcPromptFields, ChatcPromptTemplate } from "./prompt-template.ts";
