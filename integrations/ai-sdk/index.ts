// "chatc/ai-sdk"
export { type ChatcProvider, type ChatcSettings, chatc, createChatc } from "./provider.ts";
