/** "instruction" is a system or developer message. "data" is a user, a result, a call's arguments, a schema and all else. */
export type Author = "adapt" | "instruction" | "assistant" | "data";

/** The usual role for each of the words that datasets have for it, in lower case. */
export const ROLES: Map<string, string> = new Map(
  Object.entries({
    system: ["system"],
    developer: ["developer"],
    user: ["human", "user"],
    assistant: ["gpt", "assistant", "chatgpt", "bing", "bard", "model", "ai", "bot"],
    tool: ["observation", "tool", "function_response", "function", "ipython"],
  }).flatMap(([role, speakers]) => speakers.map((speaker) => [speaker, role])),
);

export const usualRole = (role: string): string | undefined => ROLES.get(role) ?? ROLES.get(role.trim().toLowerCase());

export function authorOf(role: unknown): Author {
  if (role === "user" || role === "assistant") return role === "user" ? "data" : role;
  const usual = typeof role === "string" ? usualRole(role) : undefined;
  return usual === "assistant" ? usual : usual === "system" || usual === "developer" ? "instruction" : "data";
}
