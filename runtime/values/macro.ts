import { fail } from "../errors.ts";
import { spend } from "../limits.ts";
import { makeDict } from "./dict.ts";
import { type Kwargs, PyObject, type Str, tuple } from "./kinds.ts";
import { reprText } from "./print.ts";
import { glueAll } from "./text.ts";

/** Stands for an argument that was left out, which is not the same as an undefined one. */
export const MISSING: unique symbol = /* @__PURE__ */ Symbol("missing");

export type SpecialParameter = "caller" | "kwargs" | "varargs";

/** A macro used as a value. One that is only ever called by name is a plain function, bound by the compiler. */
export class Macro extends PyObject {
  readonly type = "macro";

  constructor(
    private readonly name: string | null,
    private readonly params: string[],
    /** How many of `params` have no default. */
    private readonly required: number,
    private readonly specials: SpecialParameter[],
    private readonly body: (...args: unknown[]) => unknown,
  ) {
    super();
    spend(16);
  }

  override call(args: unknown[], kwargs: Kwargs): unknown {
    spend(16 + this.params.length);
    const rest = new Map(kwargs);
    const take = (name: string, fallback: unknown): unknown => (rest.delete(name) ? kwargs.get(name) : fallback);
    const bound = this.params.map((name, position) =>
      position < args.length ? args[position] : take(name, position < this.required ? undefined : MISSING),
    );
    const label = `The macro ${this.name ?? "caller"}`;
    if (this.specials.includes("caller")) bound.push(take("caller", undefined) ?? undefined);
    if (this.specials.includes("kwargs")) bound.push(makeDict([...rest]));
    else if (rest.size) fail(`${label} takes no keyword argument "${[...rest.keys()][0]}"`);
    if (this.specials.includes("varargs")) bound.push(tuple(args.slice(this.params.length)));
    else if (args.length > this.params.length) fail(`${label} takes at most ${this.params.length} arguments`);
    return this.body(...bound);
  }

  override attribute(name: string): unknown {
    if (name === "name") return this.name;
    if (name === "arguments") return tuple([...this.params]);
    const special = ["caller", "catch_kwargs", "catch_varargs"].indexOf(name);
    return special < 0 ? undefined : this.specials.includes((["caller", "kwargs", "varargs"] as const)[special]);
  }

  override repr(): Str {
    return glueAll(["<Macro ", this.name === null ? "anonymous" : reprText(this.name), ">"]);
  }
}

export function makeMacro(...parts: ConstructorParameters<typeof Macro>): Macro {
  return new Macro(parts[0], parts[1], parts[2], parts[3], parts[4]);
}
