// What transformers does to a chat's messages before a template sees them.
import { type Dict, type HashedMap, isDict } from "../values/kinds.ts";
import { fields, hasPlainPrototype } from "../values/lookup.ts";
import { badRequest } from "./request.ts";

/** The names of a message's reasoning. The first that it has gives the value. */
export const REASONING_NAMES: string[] = ["reasoning_content", "thinking", "reasoning"];

export const BAD_MESSAGES = '"messages" must be a list of one or more messages';

/** Templates read a plain object much faster than a Map. None is made if it can't keep the keys in their order. */
function normalObject(message: Record<string, unknown>, reasoning: unknown): Dict | undefined {
  const copy: Record<string, unknown> = reasoning == null ? {} : { thinking: reasoning };
  for (const key in message) {
    // An object would put a key of digits before "thinking", and take "__proto__" for its prototype. Both sort first.
    if (key < "a") return undefined;
    if (message[key] != null) copy[key] = message[key];
  }
  if (reasoning != null) copy.reasoning_content = reasoning;
  return copy;
}

function normalMap(message: Dict, reasoning: unknown): Dict {
  const given = message instanceof Map ? [...message] : Object.entries(message);
  const kept = given.filter((pair) => pair[1] != null);
  if (reasoning == null && kept.length === given.length) return message;
  const copy: HashedMap = new Map(
    reasoning == null ? kept : [["thinking", reasoning], ...kept, ["reasoning_content", reasoning]],
  );
  const keys = message instanceof Map && message.originalKeys;
  if (keys) copy.originalKeys = new Map([...copy.keys()].map((hash) => [hash, keys.get(hash) ?? hash]));
  return copy;
}

function normalMessage(message: Record<string, unknown>): Dict {
  const isPlain = message && hasPlainPrototype(message, message.constructor);
  if (!isPlain && !isDict(message)) badRequest(BAD_MESSAGES);
  const view = isPlain ? message : fields(message);
  const reasoning = view.reasoning_content ?? view.thinking ?? view.reasoning;
  if (!isPlain) return normalMap(message, reasoning);
  for (const key in message) {
    if (reasoning != null || message[key] === null)
      return normalObject(message, reasoning) ?? normalMap(message, reasoning);
  }
  return message;
}

/**
 * Drops each message's null fields. Its reasoning becomes its `reasoning_content`, and its `thinking` if it has none,
 * which is then its first key. Only what changes is copied.
 */
export function normalizeMessages(messages: unknown[]): unknown[] {
  let copy: unknown[] | undefined;
  for (let index = 0; index < messages.length; index += 1) {
    const normal = normalMessage(messages[index] as Record<string, unknown>);
    if (normal === messages[index]) continue;
    copy ??= [...messages];
    copy[index] = normal;
  }
  return copy ?? messages;
}
