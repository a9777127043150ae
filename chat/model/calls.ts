// Reads an assistant's calls, and ties each result to the call that it answers.
import { attempt } from "../../runtime/attempt.ts";
import { badRequest } from "../../runtime/chat/request.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { parseJson } from "../../runtime/json/parse.ts";
import { fieldsOf, viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import type { Path } from "../../runtime/values/origin.ts";
import { type Call, describePath, type Result } from "./chat.ts";
import { functionOf } from "./tools.ts";

/** Nine letters and digits, which every template accepts as a call's id. The same text gives the same id. */
export function shortId(text: string): string {
  const hashes = [0x811c9dc5, 0x9e3779b9].map((seed) => {
    let hash = seed;
    for (let index = 0; index < text.length; index++) {
      hash = Math.imul(hash ^ text.charCodeAt(index), 0x5bd1e995);
      hash ^= hash >>> 15;
    }
    return (hash >>> 0).toString(36).padStart(5, "0").slice(-5);
  });
  return hashes.join("").slice(1);
}

/** What `parseJson` gave, with no Map or boxed number. `arrange` may put each object's keys in another order. */
export function plainValue(value: unknown, arrange = (keys: string[]): string[] => keys): unknown {
  if (Array.isArray(value)) return value.map((item) => plainValue(item, arrange));
  if (!isDict(value)) return value instanceof Number ? Number(value) : value;
  const fields = fieldsOf(value);
  return Object.fromEntries(arrange(Object.keys(fields)).map((key) => [key, plainValue(fields[key], arrange)]));
}

/** Some stores sort the keys of what they keep. */
const canonical = (json: string): string => stringifyJson(plainValue(parseJson(json), (keys) => keys.sort()));

/**
 * A call's arguments as JSON text. A plain object can't keep `1.0` or the place of a key such as "2", so a call may have
 * the model's own text in `arguments_text`, which counts while it agrees with `function.arguments`.
 */
export function argumentsText(call: unknown): string {
  const values = functionOf(call).arguments ?? {};
  if (typeof values === "string") return values;
  const fresh = stringifyJson(values, false);
  const written = fieldsOf(call).arguments_text;
  return typeof written === "string" && attempt(() => canonical(written) === canonical(fresh)) === true
    ? written
    : fresh;
}

const idOf = (id: unknown): string | undefined =>
  id == null || id === "" ? undefined : typeof id === "string" ? id : stringifyJson(id, false);

/** The calls of one chat, in order. Finding the one that a result answers takes the same time however many there are. */
export class CallReader {
  /** For each call by its number, whether it has its result. */
  readonly #isAnswered: boolean[] = [];
  /** The calls of the latest round by id, by name and all together, and the place of the first that may be unanswered. */
  #round = new Map<string, { calls: Call[]; next: number }>();
  /** A result may come after a later round has begun, and then only its id tells what it answers. */
  readonly #latestById = new Map<string, Call>();
  #isRoundOver = false;

  /** Takes OpenAI's call, its bare `function`, or Anthropic's `tool_use` block. */
  read(given: unknown, path: Path): Call {
    const outer = viewOf(given);
    const own = outer.function ? viewOf(outer.function) : outer;
    const { name } = own;
    if (typeof name !== "string") badRequest(`${describePath(path)} has no function.name`);
    const values = own.arguments ?? own.input ?? own.args ?? own.parameters ?? {};
    const isText = typeof values === "string";
    const call: Call = { number: this.#isAnswered.push(false) - 1, id: idOf(outer.id), name, asText: isText, path };
    if (outer.function) Object.assign(call, { fields: outer, functionFields: own });
    if (isText || outer.arguments_text != null || !isDict(values)) {
      const json = isText ? values : argumentsText({ arguments_text: outer.arguments_text, arguments: values });
      const parsed = json.trim() ? attempt(() => parseJson(json)) : null;
      call.arguments = parsed === null ? {} : isDict(parsed) && !(parsed instanceof Error) ? parsed : undefined;
      call.json = parsed === null ? "{}" : json;
    } else call.arguments = values;
    this.#open(call);
    return call;
  }

  #open(call: Call): void {
    if (this.#isRoundOver) this.#round = new Map();
    this.#isRoundOver = false;
    if (call.id) this.#latestById.set(call.id, call);
    for (const key of ["all", `name ${call.name}`, `id ${call.id ?? ""}`]) {
      const queue = this.#round.get(key);
      if (queue) queue.calls.push(call);
      else this.#round.set(key, { calls: [call], next: 0 });
    }
  }

  /** The calls that follow are a round of their own, which may use the same ids again. */
  endRound(): void {
    this.#isRoundOver = true;
  }

  #earliest(key: string): Call | undefined {
    const queue = this.#round.get(key);
    while (queue && this.#isAnswered[queue.calls[queue.next]?.number]) queue.next++;
    return queue?.calls[queue.next];
  }

  /** A result answers the earliest open call with its id. Where one of the two has no id, the tool's name decides. */
  answer(givenId: unknown, givenName: unknown): Result {
    const [id, name] = [idOf(givenId), typeof givenName === "string" ? givenName : undefined];
    const earlier = id ? this.#latestById.get(id) : undefined;
    let call = id ? this.#earliest(`id ${id}`) : undefined;
    if (earlier && !this.#isAnswered[earlier.number]) call ??= earlier;
    if (!call && (!id || this.#earliest("id ")))
      call = [this.#earliest(`name ${name}`), this.#earliest(id ? "id " : "all")].find((one) => one && !(id && one.id));
    if (call) this.#isAnswered[call.number] = true;
    this.endRound();
    return { call, id, name };
  }
}
