import * as helpers from "../../runtime/helpers.ts";
import type { Local } from "../lower/ir.ts";
import { type Code, identifier } from "./code.ts";

/** The words that a local can be named after, so that a module reads well. A template's own names are never code. */
const WORDS = new Map(
  `given defaults out value item items index range loop finished undecided recurse depth messages message role content
   tools tool tool_calls tool_call function arguments parameters properties name key type description documents document
   system_message system_prompt reasoning_content add_generation_prompt enable_thinking bos_token eos_token ns namespace
   raise_exception strftime_now`
    .split(/\s+/)
    .map((word) => [word, word]),
);

const HELPER_NAMES = new Map<unknown, string>(Object.entries(helpers).map(([name, helper]) => [helper, name]));

/** The identifiers of one generated function. */
export class Names {
  /** The helpers in use, by the names that runtime/helpers.ts exports. */
  readonly helpers = new Map<unknown, Code>();
  private readonly locals = new Map<Local, Code>();
  private readonly counts = new Map<string, number>();

  helper(helper: unknown): Code {
    let name = this.helpers.get(helper);
    if (!name) {
      name = identifier(HELPER_NAMES.get(helper) ?? `(${helper}), which runtime/helpers.ts does not export`);
      this.helpers.set(helper, name);
    }
    return name;
  }

  has(local: Local): boolean {
    return this.locals.has(local);
  }

  /** The number keeps it apart from every helper and reserved word. */
  local(local: Local): Code {
    let name = this.locals.get(local);
    if (!name) {
      const word = WORDS.get(local.hint) ?? "v";
      const count = (this.counts.get(word) ?? 0) + 1;
      name = identifier(word + count);
      this.counts.set(word, count);
      this.locals.set(local, name);
    }
    return name;
  }
}
