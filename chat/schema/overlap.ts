// Whether the options of a `oneOf` can be told apart, so that a grammar may treat it as an `anyOf`.
import { typeOf } from "./schema.ts";
import { textOf, type Variant } from "./variant.ts";

interface Summary {
  types: readonly string[];
  texts?: Set<string>;
}

const summaries = new WeakMap<Variant, Summary>();

function summaryOf(variant: Variant): Summary {
  const { types, values } = variant;
  const summary =
    summaries.get(variant) ??
    (values ? { types: [...new Set(values.map(typeOf))], texts: new Set(values.map(textOf)) } : { types });
  summaries.set(variant, summary);
  return summary;
}

/** Whether no value fits both variants: by type, by their values, or by those of a key that one of them requires. */
function differ(a: Variant, b: Variant, byKeys: boolean): boolean {
  const [first, second] = [summaryOf(a), summaryOf(b)];
  if (first.texts && second.texts) {
    const [few, many] =
      first.texts.size < second.texts.size ? [first.texts, second.texts] : [second.texts, first.texts];
    a.document.spend(few.size + 1);
    return ![...few].some((text) => many.has(text));
  }
  a.document.spend(1);
  const shared = first.types.filter((type) => second.types.includes(type));
  if (!byKeys || !shared.length || shared.some((type) => type !== "object")) return !shared.length;
  a.document.spend(a.object.required.size + b.object.required.size);
  const variantsAt = ({ object }: Variant, key: string): Variant[] | undefined => object.properties.get(key)?.variants;
  const keyDiffers = (key: string): boolean =>
    !!variantsAt(a, key)?.every((one) => variantsAt(b, key)?.every((other) => differ(one, other, false)));
  const lacksRequired = (written: Variant, other: Variant): boolean =>
    !written.object.others && [...other.object.required].some((key) => !written.object.properties.has(key));
  return [...a.object.required, ...b.object.required].some(keyDiffers) || (lacksRequired(a, b) && lacksRequired(b, a));
}

/** Whether what is written for one option never fits another. Listed values are looked up, not compared in pairs. */
export function areDisjoint(options: Variant[][]): boolean {
  const texts = new Set<string>();
  const earlier: Variant[] = [];
  const unlisted: Variant[] = [];
  for (const variants of options) {
    const own = variants.flatMap((variant) => [...(summaryOf(variant).texts ?? [])]);
    const isApart = (variant: Variant): boolean =>
      (variant.values ? unlisted : earlier).every((other) => differ(other, variant, true));
    if (own.some((text) => texts.has(text)) || !variants.every(isApart)) return false;
    for (const text of own) texts.add(text);
    earlier.push(...variants);
    unlisted.push(...variants.filter(({ values }) => !values));
  }
  return true;
}
