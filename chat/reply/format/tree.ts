// The one description of a template's replies. The parser, the grammar and `check` all read it.
// Literals are exactly what the template prints. The grammar keeps to them, and the parser also has its recoveries.

export interface Literal {
  kind: "literal";
  text: string;
}

/** A word that varies: the tool's name, the call's id or number, or a parameter's key. */
export interface Field {
  kind: "field";
  holds: "name" | "id" | "index" | "key";
}

/** All the arguments, as one object in the call's dialect. */
export interface Arguments {
  kind: "arguments";
}

/** An object with both the name and the arguments. Models order its keys as they like. */
export interface Body {
  kind: "body";
  paths: { name: string[]; arguments: string[]; id?: string[] };
  printed: Sequence;
}

export type Part = Literal | Field | Arguments | Body;
export type Sequence = readonly Part[];

/** Options are tried in order. */
export interface Choice<Option = Sequence> {
  kind: "choice";
  options: readonly Option[];
}

/** One item or more. Without a separator, the template prints only one. */
export interface Repeat<Item> {
  kind: "repeat";
  item: Item;
  separator?: Sequence;
}

export type JsonType = "string" | "number" | "boolean" | "null" | "array" | "object";

/** How values are spelled, where that isn't JSON. */
export interface Dialect {
  /** Also single quotes, `True`, `None` and trailing commas. */
  python?: boolean;
  /** A marker that stands on both sides of a string with no escapes. Keys then need no quotes. */
  quote?: string;
  /** Whether the recoveries apply. No template has this: the parser sets it to read a call again. */
  isLenient?: boolean;
  /** Lists and objects are nested tags, whose text has no quotes. A list's items all have the key `item`. */
  tags?: { open: Sequence; close: Sequence; item: string };
}

/** One way to write a parameter, after its key. */
export interface Form {
  /** The types of the values that the template prints this way. */
  types: JsonType[];
  /** The text as it stands; text or any value, by the schema; or a literal in which strings have quotes. */
  spelling: "text" | "typed" | "literal";
  /** Of any value that is not bare text. */
  dialect: Dialect;
  /** From the key to the value. */
  before: Sequence;
  /** From the value to the next key. */
  next: Sequence;
  /** From the last value to the end of the call. */
  last: Sequence;
}

/** Arguments that are written one by one: in tags, or as in a Python call. */
export interface Parameters {
  /** From the name to the first key. */
  lead: Sequence;
  /** From the name to the end of a call with no arguments. */
  empty: Sequence;
  /** What ends the tag with the name, which starts both of those, and the rest of each. */
  afterName: Record<"head" | "lead" | "empty", Sequence>;
  forms: Choice<Form>;
}

export interface Call {
  core: Sequence;
  dialect: Dialect;
  /** Present where the arguments follow the core. */
  parameters?: Parameters;
}

/** What the template prints before a part of a reply. */
export interface Opening {
  /** Since the end of the generation prompt, when the part comes first. */
  afterPrompt: Sequence;
  /** The end of that, without the turn's header or any empty reasoning. */
  own: Sequence;
  afterReasoning?: Sequence;
  /** All that the parser takes in its place at the start of a reply, or after its reasoning. */
  accepted: Choice;
}

export interface Reasoning {
  /** With none accepted, reasoning starts the reply unmarked, and only a closer shows that it did. */
  open: Opening;
  close: Choice;
}

export interface Calls {
  open: Opening;
  /** What may open them after the reply's text. */
  afterText: Choice;
  run: Repeat<Call>;
  close: Sequence;
}

export interface Wrapper {
  open: Sequence;
  close: Sequence;
}

/** Markers that models write where their template prints none. Only the recoveries read them. */
export interface UnprintedMarkers {
  /** Tags around reasoning. Those that the template names come first. */
  reasoning: Wrapper[];
  /** Tags around the answer that follows it. */
  answer: Wrapper[];
  /** A word that the template asks for before a list of calls. */
  announcer: Sequence;
  /** The markers that close a part of a call, of which a model may write too many. */
  closers: Choice;
}

export interface ReplyFormat {
  reasoning?: Reasoning;
  text: {
    open: Opening;
    /** The whitespace between the prompt and the text. */
    padding: string;
  };
  calls?: Calls;
  /** The markers that may trail a reply, and the other chunks that may stand among them. */
  endings: { first: string[]; all: string[] };
  /** Every marker that the template names. */
  markers: string[];
  unprinted: UnprintedMarkers;
}

export const literal = (text: string): Literal => ({ kind: "literal", text });
export const choice = <Option>(options: readonly Option[]): Choice<Option> => ({ kind: "choice", options });

/** The literals of a sequence, joined. */
export function literalText(parts: Sequence): string {
  return parts.reduce((text, part) => (part.kind === "literal" ? text + part.text : text), "");
}

/** The text of every literal and quote in any part of the tree. */
export function literalsIn(node: unknown): string[] {
  if (typeof node !== "object" || node === null) return [];
  const own = ["text", "quote"].flatMap((key) => Reflect.get(node, key)).filter((text) => typeof text === "string");
  return [...own, ...Object.values(node).flatMap(literalsIn)];
}

/** Keeps what `derive` gives for each object, for as long as that lives. */
export function once<Key extends object, Value>(derive: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => known.get(key) ?? (known.set(key, derive(key)).get(key) as Value);
}
