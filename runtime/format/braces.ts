// `str.format`, as the sandbox runs it: on `string.Formatter`, with the template's own lookup path.
import { fail } from "../errors.ts";
import { spend } from "../limits.ts";
import { dictGet, dictHas, makeDict } from "../values/dict.ts";
import { isDict, type Kwargs, type Str } from "../values/kinds.ts";
import { attribute, item } from "../values/lookup.ts";
import { escapeHtml, Markup } from "../values/markup.ts";
import { repr, str } from "../values/print.ts";
import { cut, glueAll, rawText, readString, rewrite, withoutMarkup } from "../values/text.ts";
import { ascii } from "./percent.ts";
import { formatValue } from "./spec.ts";

const FIELD = /^((?:[^[!:{]|\[[^\]]*\])*)(?:!(.))?(?::(.*))?$/s;
const ACCESSOR = /\.([^.[]+)|\[([^\]]+)\]/y;

class Formatter {
  private numbering: number | "manual" = 0;

  constructor(
    private readonly args: unknown[],
    private readonly named: unknown,
    private readonly escaping: boolean,
  ) {}

  private argument(name: string): unknown {
    if (/^\d+$/.test(name)) {
      return Number(name) < this.args.length ? this.args[Number(name)] : fail(`The format has no argument ${name}`);
    }
    const { named } = this;
    return isDict(named) && dictHas(named, name) ? dictGet(named, name) : fail(`The format has no argument "${name}"`);
  }

  private lookUp(field: string): unknown {
    if (/^\d*$/.test(field)) {
      if (field ? this.numbering !== "manual" && this.numbering > 0 : this.numbering === "manual") {
        fail("A format can't mix {} with numbered fields");
      }
      if (field) this.numbering = "manual";
      return this.argument(field || String((this.numbering as number)++));
    }
    const [first] = field.split(/[.[]/, 1);
    let value = this.argument(first);
    for (let offset = first.length; offset < field.length; offset = ACCESSOR.lastIndex) {
      ACCESSOR.lastIndex = offset;
      spend(8);
      const [, name, key] = ACCESSOR.exec(field) ?? fail(`The format has a malformed field: {${field}}`);
      value = name ? attribute(value, name) : item(value, /^\d+$/.test(key) ? Number(key) : key);
    }
    return value;
  }

  private replace(field: Str, depth: number): Str {
    const text = rawText(field);
    const [, name, conversion, spec = ""] = FIELD.exec(text) ?? fail(`The format has a malformed field: {${text}}`);
    let value = this.lookUp(name);
    if (conversion) {
      value = ({ s: str, r: repr, a: ascii }[conversion] ?? fail(`The format has no conversion !${conversion}`))(value);
    }
    const expanded = this.format(cut(field, text.length - spec.length), depth + 1);
    const fullSpec = readString(expanded);
    if (this.escaping && value instanceof Markup)
      return fullSpec ? fail("Markup takes no format") : value.withoutMarkup();
    const formatted = formatValue(value, fullSpec);
    // A spec from the request can bring its own fill character.
    const result = typeof expanded === "string" || !fullSpec ? formatted : rewrite(expanded, () => rawText(formatted));
    return this.escaping ? withoutMarkup(escapeHtml(result)) : result;
  }

  format(source: Str, depth: number): Str {
    if (depth > 2) fail("The format's fields are nested too deeply");
    const text = readString(source);
    const braces = /[{}]/g;
    const parts: Str[] = [];
    let end = 0;
    for (let match = braces.exec(text); match; match = braces.exec(text)) {
      const start = match.index;
      const doubled = text[start + 1] === match[0];
      spend(64);
      parts.push(cut(source, end, doubled ? start + 1 : start));
      if (doubled) braces.lastIndex++;
      else {
        if (match[0] === "}") fail("The format has a single }");
        for (let open = 1; open; ) open += (braces.exec(text) ?? fail("The format has a single {"))[0] === "{" ? 1 : -1;
        parts.push(this.replace(cut(source, start + 1, braces.lastIndex - 1), depth));
      }
      end = braces.lastIndex;
    }
    return glueAll([...parts, cut(source, end)]);
  }
}

function formatWith(format: Str, args: unknown[], named: unknown): Str {
  readString(format);
  const result = new Formatter(args, named, format instanceof Markup).format(withoutMarkup(format), 0);
  return format instanceof Markup ? new Markup(result) : result;
}

export function formatBraces(format: Str, args: unknown[], kwargs: Kwargs): Str {
  return formatWith(format, args, makeDict([...kwargs]));
}

export function formatMap(format: Str, mapping: unknown): Str {
  return formatWith(format, [], mapping);
}
