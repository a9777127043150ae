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
