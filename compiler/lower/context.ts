import type { Scopes } from "../analyze/scopes.ts";
import type { Traits } from "../analyze/traits.ts";
import { DATA, RICH, STREAM, STRING, type Type } from "../analyze/types.ts";
import { Builder } from "./builder.ts";
import type { Value } from "./ir.ts";
import { Variables } from "./variables.ts";

export interface LowerOptions {
  /** The names of the caller's own filters and globals. */
  filters: string[];
  globals: string[];
  /** Makes code that carries traced text through to the output. */
  traced: boolean;
  /** Without it every value has an unknown type and takes the general path, which gives tests a second opinion. */
  optimized: boolean;
}

/** Where in the template the code being lowered stands. */
interface Surroundings {
  /** Directly under a condition, where Jinja lets an unknown filter or test wait until it is reached. */
  underCondition: boolean;
  /** Whether `break` and `continue` have a loop to act on. */
  inLoop: boolean;
  /** The value of a "captured" expression. */
  captured?: Value;
}

/** All that lowering one template needs. */
export class Context extends Builder {
  readonly variables: Variables;
  /** The type of what a request holds, and of a value about which nothing is known. */
  readonly data: Type;
  readonly unknown: Type;
  surroundings: Surroundings = { underCondition: false, inLoop: false };

  constructor(
    readonly traits: Traits,
    readonly scopes: Scopes,
    readonly options: LowerOptions,
  ) {
    super(options.traced ? STRING | RICH : STRING);
    this.data = DATA | this.text;
    this.unknown = this.data | STREAM | (traits.makesMarkup || !options.optimized ? RICH : 0);
    this.variables = new Variables(this);
  }

  within<T>(change: Partial<Surroundings>, lower: () => T): T {
    const outer = this.surroundings;
    this.surroundings = { ...outer, ...change };
    const result = lower();
    this.surroundings = outer;
    return result;
  }
}
