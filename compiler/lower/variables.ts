// Gives each of the template's variables a local, and fetches those of the request once: no template can change them.
import { userGlobal } from "../../runtime/extensions.ts";
import { builtinGlobal, GLOBALS } from "../../runtime/globals.ts";
import { field, fields, hasPlainPrototype, ifUndefined } from "../../runtime/values/lookup.ts";
import { namespaceFields, soleMacro } from "../analyze/escapes.ts";
import type { FrameKey, Variable } from "../analyze/scopes.ts";
import { BOOLEAN, OTHER } from "../analyze/types.ts";
import type { Expression, Name, StatementOf } from "../syntax/ast.ts";
import type { Context } from "./context.ts";
import { assign, choose, helper, type Local, literal, load, missing, operate, property, type Value } from "./ir.ts";

export interface Binding {
  local: Local;
  /** The local holds this macro as a plain function. */
  macro?: StatementOf<"macro">;
  /** The attributes of a namespace that is only locals. Once it is made, `local` holds MISSING. */
  attributes?: Map<string, Local>;
  /** The attributes of a `loop` that is only counters. */
  counters?: (name: string) => Value;
  /** A parameter that may still hold MISSING, while the defaults before it are evaluated. */
  pending?: boolean;
  /** Holds whether the variable has been set, for a block to read. */
  isSet?: Local;
  /** Its frame may start again, and empty it, while a macro made there lives on. */
  isReset: boolean;
}

/** A frame's parameters, by name. It has no prototype, since a template picks the names. */
export type ParameterBindings = Record<string, Binding>;

/** `general`, which is `fields` of the local, behind a check that is quick for a plain object. */
function withPlainObjectCheck(local: Value, general: Value): Value {
  const isPlain = helper(hasPlainPrototype, [local, property(local, "constructor", OTHER)], BOOLEAN);
  return choose(operate(local, "&&", isPlain), local, general);
}

export class Variables {
  /** The assignments that fetch the request's variables, which the template's function starts with. */
  readonly fetches: Value[];
  private readonly requested = new Map<string, Local>();
  private readonly bindings = new Map<Variable, Binding>();
  private readonly inputs: Local[];

  constructor(private readonly cx: Context) {
    const parameters = [cx.local("given"), cx.local("defaults")];
    cx.func.arity = parameters.length;
    const given = load(parameters[0], OTHER);
    this.inputs = [...parameters, cx.local("given")];
    this.fetches = [assign(this.inputs[2], withPlainObjectCheck(given, helper(fields, [given], OTHER)))];
  }

  /** The request's value for a name, else the default's, else the caller's global. */
  fromRequest(name: string): Local {
    const { cx, inputs } = this;
    let local = this.requested.get(name);
    if (local) return local;
    local = cx.local(name, inputs[0].owner);
    const places = [
      name in Object.prototype
        ? helper(field, [load(inputs[0], OTHER), literal(name)], cx.data)
        : property(load(inputs[2], OTHER), name, cx.data),
      property(load(inputs[1], OTHER), name, cx.data),
    ];
    if (cx.options.globals.includes(name)) places.push(helper(userGlobal, [literal(name)], cx.data));
    this.fetches.push(
      assign(
        local,
        places.reduceRight((fallback, value) => helper(ifUndefined, [value, fallback], cx.data)),
      ),
    );
    this.requested.set(name, local);
    return local;
  }

  private isBuiltin(name: string): boolean {
    return Object.hasOwn(GLOBALS, name) && !this.cx.options.globals.includes(name);
  }

  private contextValue(name: string): Value {
    const value = load(this.fromRequest(name), this.cx.data);
    if (!this.isBuiltin(name)) return value;
    return helper(ifUndefined, [value, helper(builtinGlobal, [literal(name)], OTHER)], this.cx.unknown);
  }

  /** The name of the built-in function that an expression means, unless a request hides it. */
  builtinName(node: Expression): string | undefined {
    if (!this.cx.options.optimized) return undefined;
    return node.kind === "name" && isRequestOnly(this.cx.scopes.variableOf(node)) && this.isBuiltin(node.name)
      ? node.name
      : undefined;
  }

  /** None for an expression that isn't a name, or that only the request can give a value. */
  bindingOf(node: Expression): Binding | undefined {
    return node.kind === "name" ? this.bindings.get(this.cx.scopes.variableOf(node)) : undefined;
  }

  isKnownToExist({ local, isReset }: Binding): boolean {
    const state = this.cx.localStates.get(local);
    return !!state?.exists && (!isReset || state.func === this.cx.func);
  }

  markExisting({ local }: Binding): void {
    this.cx.localStates.set(local, { func: this.cx.func, type: OTHER, exists: true });
  }

  read(node: Name): Value {
    return this.valueOf(this.cx.scopes.variableOf(node));
  }

  private valueOf(variable: Variable): Value {
    const binding = this.bindings.get(variable);
    if (!binding) return this.contextValue(variable.name);
    const state = this.cx.localStates.get(binding.local);
    const value = load(binding.local, state?.func === this.cx.func ? state.type : this.cx.unknown);
    return binding.pending ? choose(operate(value, "===", missing), literal(undefined), value) : value;
  }

  private inheritedValue({ name, orContext }: Variable, entry: "context" | Variable): Value {
    if (entry === "context") return this.contextValue(name);
    const outer = this.valueOf(entry);
    const isSet = orContext && this.bindings.get(entry)?.isSet;
    return isSet ? choose(load(isSet, BOOLEAN), outer, this.contextValue(name)) : outer;
  }

  /** Whether the variable is set when its frame starts; nothing if it always is. */
  private setOnEntry({ entry, orContext }: Variable): Value | undefined {
    if (entry === "undefined") return literal(false);
    const outer = typeof entry === "object" && !orContext ? this.bindings.get(entry)?.isSet : undefined;
    return outer && load(outer, BOOLEAN);
  }

  store({ local, isSet }: Binding, value: Value): void {
    this.cx.run(assign(local, value));
    if (isSet) this.cx.run(assign(isSet, literal(true)));
    this.cx.localStates.set(local, { func: this.cx.func, type: value.type });
  }

  /**
   * An object on which to read plain keys of a value. For a variable, it is kept until the next store: no call can
   * assign a variable, and a view holds no keys of its own, so it shows each change to a namespace.
   */
  view(value: Value, site: () => number, keep: boolean): Value {
    const { cx } = this;
    if (value.op !== "local" || !keep) return helper(fields, [value], OTHER, site());
    const state = cx.localStates.get(value.local);
    if (state?.view && state.func === cx.func) return load(state.view, OTHER);
    const view = cx.local(value.local.hint);
    cx.localStates.set(value.local, { func: cx.func, type: value.type, view });
    const general = helper(fields, [value], OTHER, site());
    return assign(view, cx.repeats ? withPlainObjectCheck(value, general) : general);
  }

  /**
   * Starts a frame, and returns its parameters for the caller to fill.
   * `fresh` says that this runs once in its function, so its locals are still undefined.
   */
  enter(key: FrameKey, fresh: boolean): ParameterBindings {
    const { cx } = this;
    const parameters: ParameterBindings = Object.create(null);
    for (const variable of cx.scopes.frameOf(key).values()) {
      if (isRequestOnly(variable)) continue;
      const { name, entry } = variable;
      const binding: Binding = { local: cx.local(name), isReset: !fresh };
      if (cx.options.optimized) binding.macro = soleMacro(variable, cx.traits);
      const attributes = namespaceFields(variable, (callee) => this.builtinName(callee) === "namespace");
      if (attributes)
        binding.attributes = new Map(
          [...attributes].map((key) => [key, Object.assign(cx.local(key), { isAttribute: true })]),
        );
      this.bindings.set(variable, binding);
      cx.cost++;
      if (entry === "parameter") parameters[name] = binding;
      else if (entry !== "undefined") this.store(binding, this.inheritedValue(variable, entry));
      else if (!fresh) this.store(binding, literal(undefined));
      const wasSet = variable.readByBlock && this.setOnEntry(variable);
      if (wasSet) {
        binding.isSet = cx.local(name);
        cx.run(assign(binding.isSet, wasSet));
      }
    }
    return parameters;
  }
}

function isRequestOnly({ entry, stores }: Variable): boolean {
  return entry === "context" && !stores.length;
}
