// Decides which control tokens in a prompt are the template's own.
import type { Trace } from "../../chat/trace/trace.ts";
import type { Span } from "../../chat/trace/tracer.ts";
import { badRequest, type Request } from "../../runtime/chat/request.ts";
import { dictGet } from "../../runtime/values/dict.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";
import type { Guard } from "./added-tokens.ts";

// Templates build tokens around these, as in '<|' + role + '|>'. Any other name could spell any token.
const ROLES = "system developer user assistant tool function ipython observation environment human model bot chatbot";
const PART_TYPES = new Set("text image audio video file document image_url audio_url video_url input_audio".split(" "));

/** The usual roles, and the words that a template quotes, among which are the roles of its own. */
export function rolesKnownTo(sources: string[]): Set<string> {
  const quoted = sources.flatMap((source) => source.match(/(?<=["'])[\w-]+(?=["'])/g) ?? []);
  return new Set([...ROLES.split(" "), ...quoted].map((role) => role.toLowerCase()));
}

export function describePath([name, ...steps]: Path): string {
  const step = (key: string | number): string =>
    /^[a-z_]\w*$/i.test(`${key}`) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return name + steps.map(step).join("");
}

function valueAt(request: Request, path: Path): unknown {
  let value: unknown = request;
  for (const key of path) value = isDict(value) ? dictGet(value, key) : (value as unknown[] | undefined)?.[Number(key)];
  return value;
}

/** Finds the request data that a token from `start` to `end` is partly made of, if any. */
export function dataFinder(
  request: Request,
  { text, spans }: Pick<Trace, "text" | "spans">,
  roles: Set<string>,
): (start: number, end: number) => Span | undefined {
  function isTrusted({ start, end, path }: Span): boolean {
    const isToken = path.length === 1 && `${path[0]}`.endsWith("_token");
    const inMessage = path[0] === "messages";
    const isRole = inMessage && path.length === 3 && path[2] === "role";
    const isType = inMessage && path.length === 5 && path[2] === "content" && path[4] === "type";
    const value = (isToken || isRole || isType) && valueAt(request, path);
    if (typeof value !== "string") return false;
    const name = value.toLowerCase();
    // A span may hold more than its value: the key before it, or text that a filter mixed it with.
    if (!name.includes(text.slice(start, end).toLowerCase())) return false;
    return isToken || (isRole ? roles : PART_TYPES).has(name.trim());
  }

  let next = 0;
  return (start, end) => {
    while (next > 0 && spans[next - 1].end > start) next--;
    while (next < spans.length && spans[next].end <= start) next++;
    for (let index = next; index < spans.length && spans[index].start < end; index++) {
      if (!isTrusted(spans[index])) return spans[index];
    }
    return undefined;
  };
}

export function guardOf(mode: "escape" | "reject", findData: ReturnType<typeof dataFinder>): Guard {
  return (start, end, token) => {
    const span = findData(start, end);
    if (!span || mode === "escape") return !span;
    const whole = span.start <= start && end <= span.end;
    return badRequest(`${describePath(span.path)} holds ${whole ? "" : "part of "}the control token ${token}`);
  };
}
