export const system = (content) => ({ role: "system", content });
export const user = (content) => ({ role: "user", content });
export const assistant = (content) => ({ role: "assistant", content });

export const TURNS = [user("U1"), assistant("A1"), user("U2")];
export const SMALL_TABLE = {
  system: { start: "Rules: " },
  user: { start: "Q: " },
  assistant: { start: "A: ", end: { token: "eos_token" as const } },
  separator: "\n",
  generationPrompt: "A:",
};
