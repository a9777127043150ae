import { fail } from "../errors.ts";
import { descend } from "../limits.ts";
import { dictGet, dictHas, dictKeys, dictPairs, makeDict } from "./dict.ts";
import { type Dict, isString, PyObject, reject, type Str } from "./kinds.ts";
import { repr } from "./print.ts";
import { glueAll, rawText } from "./text.ts";

function checkName(name: unknown): void {
  if (isString(name) && rawText(name).startsWith("_"))
    fail(`A namespace's attribute can't start with an underscore: rename ${rawText(name)}`);
}

/** The only value that a template can change. */
export class Namespace extends PyObject {
  readonly type = "namespace";
  private printing = false;

  constructor(private values: Dict) {
    super();
    dictKeys(values).forEach(checkName);
  }

  assign(name: string, value: unknown): void {
    checkName(name);
    if (dictHas(this.values, name)) (this.values as Map<string, unknown>).set(name, value);
    else this.values = makeDict([...dictPairs(this.values), [name, value]]);
  }

  override attribute(name: string): unknown {
    return dictGet(this.values, name);
  }

  override repr(depth: number): Str {
    if (this.printing) return "<Namespace {...}>";
    this.printing = true;
    const values = repr(this.values, descend(depth));
    this.printing = false;
    return glueAll(["<Namespace ", values, ">"]);
  }
}

export function asNamespace(value: unknown): Namespace {
  return value instanceof Namespace ? value : rejectNamespace(value);
}

export function rejectNamespace(value: unknown): never {
  return reject("Only a namespace() has attributes that can be set", value);
}

export function assignAttribute(target: unknown, name: string, value: unknown): void {
  asNamespace(target).assign(name, value);
}
