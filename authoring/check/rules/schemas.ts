// Parts of a tool's schema that a template loses or fails on.

import { capabilitiesOf } from "../../../chat/probe/capabilities.ts";
import { ask } from "../../../chat/probe/content.ts";
import type { Carrier } from "../../../chat/probe/tools.ts";
import { attempt } from "../../../runtime/attempt.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import { TemplateError } from "../../../runtime/errors.ts";
import { type Fields, viewOf } from "../../../runtime/values/fields.ts";
import { type Diagnostic, offsetOf, reasonIn } from "../finding.ts";
import type { Subject } from "../subject.ts";

const [NAME, PURPOSE, PARAMETER, MEANING] = ["get_tide", "Looks up a tide", "harbour", "Where to look"];

const object = (properties: Fields, required: string[] = []): Fields => ({ type: "object", properties, required });
const text = (description = "Its name"): Fields => ({ type: "string", description });
const toolOf = (parameters: Fields, description = PURPOSE): Fields => ({ name: NAME, description, parameters });
const toolTaking = (schema: Fields, root: Fields = {}): Fields =>
  toolOf({ ...object({ [PARAMETER]: { description: MEANING, ...schema } }), ...root });
const listOf = (items: Fields): Fields => toolTaking({ type: "array", items });

type Choice = <T>(one: T, other: T) => T;
const FIRST: Choice = (one) => one;
const SECOND: Choice = (_, other) => other;

/** A part is lost if two tools that differ only in it get the same prompt. `pick` chooses between the two. */
interface Part {
  what: string;
  /** The keyword that holds it. */
  keyword: string;
  tool: (pick: Choice) => Fields;
  /** The parts whose loss explains this one's. */
  within?: string[];
  /** Whether it is the first of those in another setting, so that a test which tells the two apart is the cause of its loss. */
  isVariant?: boolean;
}

/** The parts in one list are mostly lost for one cause, and so make one finding. */
const FAMILIES: Part[][] = [
  [
    {
      what: "its description",
      keyword: "description",
      tool: (pick) => toolOf(object({ [PARAMETER]: text() }), pick(PURPOSE, "Other")),
    },
    {
      what: "parameters",
      keyword: "parameters",
      tool: (pick) => toolOf(object({ [pick(PARAMETER, "port")]: text() })),
    },
    {
      what: "descriptions of parameters",
      within: ["parameters"],
      keyword: "description",
      tool: (pick) => toolTaking(text(pick(MEANING, "Other"))),
    },
    {
      what: "types",
      keyword: "type",
      within: ["parameters"],
      tool: (pick) => toolTaking({ type: pick("string", "boolean") }),
    },
    {
      what: "required",
      within: ["parameters"],
      keyword: "required",
      tool: (pick) => toolTaking({ type: "string" }, { required: pick([PARAMETER], []) }),
    },
  ],
  [
    {
      what: "enum",
      within: ["parameters"],
      keyword: "enum",
      tool: (pick) => toolTaking({ type: "string", enum: pick(["Oban", "Wick"], ["Ayr", "Uig"]) }),
    },
    {
      what: "an enum of numbers",
      keyword: "enum",
      within: ["enum"],
      isVariant: true,
      tool: (pick) => toolTaking({ type: "integer", enum: pick([1, 2], [3, 4]) }),
    },
  ],
  [
    {
      what: "nested properties",
      within: ["parameters"],
      keyword: "properties",
      tool: (pick) => toolTaking(object({ [pick("town", "quay")]: text() })),
    },
    {
      what: "descriptions of nested properties",
      keyword: "properties",
      within: ["nested properties", "descriptions of parameters"],
      tool: (pick) => toolTaking(object({ town: text(pick("Its name", "Other")) })),
    },
    {
      what: "required in a nested object",
      keyword: "properties",
      within: ["nested properties", "required"],
      tool: (pick) => toolTaking(object({ town: text() }, pick(["town"], []))),
    },
    { what: "items", keyword: "items", within: ["types"], tool: (pick) => listOf({ type: pick("string", "boolean") }) },
    {
      what: "properties of items",
      keyword: "items",
      within: ["items", "nested properties"],
      tool: (pick) => listOf(object({ [pick("town", "quay")]: text() })),
    },
    {
      what: "an enum of items",
      keyword: "items",
      within: ["items", "enum"],
      tool: (pick) => listOf({ type: "string", enum: pick(["Oban", "Wick"], ["Ayr", "Uig"]) }),
    },
  ],
  [
    {
      what: "a list of types",
      keyword: "type",
      within: ["types"],
      tool: (pick) => toolTaking({ type: [pick("string", "boolean"), "null"] }),
    },
    ...["anyOf", "oneOf"].map(
      (keyword): Part => ({
        what: keyword,
        keyword,
        within: ["types"],
        tool: (pick) => toolTaking({ [keyword]: [{ type: pick("string", "boolean") }, { type: "integer" }] }),
      }),
    ),
    {
      what: "the schema that a $ref points to",
      keyword: "$ref",
      within: ["types"],
      tool: (pick) => toolTaking({ $ref: "#/$defs/Port" }, { $defs: { Port: { type: pick("string", "boolean") } } }),
    },
  ],
  ["type", "description", "properties", "required", "items"].map((name) => ({
    what: `a parameter named "${name}"`,
    keyword: name,
    within: ["descriptions of parameters"],
    isVariant: true,
    tool: (pick) => toolOf(object({ [name]: text(pick(MEANING, "Other")) })),
  })),
];

/** Valid tools that lack what templates take for granted. */
const SPARSE: [what: string, tool: Fields][] = [
  ["no description", { name: NAME, parameters: object({ [PARAMETER]: text() }) }],
  ["an empty dict of properties", toolOf(object({}))],
  ["no parameters", { name: NAME, description: PURPOSE }],
  ["no properties", toolOf({ type: "object" })],
  ["no list of required parameters", toolOf({ type: "object", properties: { [PARAMETER]: text() } })],
  ["a parameter that has no description", toolOf(object({ [PARAMETER]: { type: "string" } }))],
  ["a parameter that has no type", toolTaking({})],
  ["an array that has no items", toolTaking({ type: "array" })],
  ["an object that has no properties", toolTaking({ type: "object" })],
];

/** Each tool that these rules try. */
export const schemaSamples = (): Fields[] => [
  ...FAMILIES.flat().map(({ tool }) => tool(FIRST)),
  ...SPARSE.map(([, tool]) => tool),
];

const inWords = (names: string[]): string => new Intl.ListFormat("en-GB").format(names);

class SchemaTrial {
  /** By where the template fails, what it fails on. */
  readonly #crashes = new Map<number, { whats: string[]; error: TemplateError; request: Request }>();
  /** The parts that are lost or failed on, with those within them. */
  readonly #faulty = new Set<string>();

  constructor(
    private readonly subject: Subject,
    private readonly carrier: Carrier,
  ) {}

  #requestWith(tool: Fields): Request {
    const prober = this.subject.withTools;
    const request = this.carrier(prober, [{ type: "function", function: tool }], [ask(prober, "Hi")]);
    return { ...prober.variables, ...request, add_generation_prompt: true };
  }

  /** Undefined if the template fails, which is noted unless it refuses the tool in its own words. */
  promptWith(what: string, tool: Fields): string | undefined {
    const request = this.#requestWith(tool);
    const outcome = attempt(() => this.subject.outcome(request));
    if (!(outcome instanceof TemplateError)) return outcome;
    // A macro that meets a schema it doesn't expect may call itself without end. Any other limit ends the check.
    if (outcome.kind === "limit" && !outcome.report.includes("limits.callDepth")) throw outcome;
    if (outcome.kind === "raised") return undefined;
    const at = offsetOf(outcome, this.subject.outline.source);
    const crash = this.#crashes.get(at) ?? { whats: [], error: outcome, request };
    this.#crashes.set(at, { ...crash, whats: [...crash.whats, what] });
    return undefined;
  }

  #isLost({ what, tool, within }: Part): boolean {
    if (within?.some((other) => this.#faulty.has(other))) {
      this.#faulty.add(what);
      return false;
    }
    const prompt = this.promptWith(what, tool(FIRST));
    const isLost = prompt !== undefined && prompt === this.promptWith(what, tool(SECOND));
    if (isLost || prompt === undefined) this.#faulty.add(what);
    return isLost;
  }

  /** Where the template reads the part and then drops it, or else where it prints the schema that holds it. */
  #placeOf({ keyword, within, isVariant }: Part, request: Request): number {
    const { subject } = this;
    const usual = isVariant && FAMILIES.flat().find(({ what }) => what === within?.[0]);
    const test = usual && subject.turningPoint(this.#requestWith(usual.tool(FIRST)), request);
    if (test) return test.start;
    const seen = subject.evaluations(request);
    const reads = new Set(
      subject.words.flatMap(({ kind, text, node }) => (kind === "key" && text === keyword ? node : [])),
    );
    const printing = (word: string): number =>
      seen.findIndex(({ text, parent }) => parent.kind !== "if" && text.includes(word));
    const start = [PARAMETER, MEANING, PURPOSE, NAME].map(printing).find((index) => index >= 0);
    // The tool's own `properties` is no part of a parameter.
    const isPart = (value: unknown): boolean => typeof value === "object" && !!value && !viewOf(value)[PARAMETER];
    const read = seen.find(({ node, value }) => reads.has(node) && isPart(value));
    return (read ?? seen[start ?? -1])?.node.start ?? subject.mention("tools") ?? 0;
  }

  losses(family: Part[]): Diagnostic[] {
    const lost = family.filter((part) => this.#isLost(part));
    if (!lost.length) return [];
    const request = this.#requestWith(lost[0].tool(FIRST));
    const message = `Part of a tool's schema never reaches the prompt: ${inWords(lost.map(({ what }) => what))}`;
    return [{ at: this.#placeOf(lost[0], request), severity: "warning", rule: "drops-schema", message, request }];
  }

  crashes(): Diagnostic[] {
    return Array.from(this.#crashes, ([at, { whats, error, request }]) => {
      const others = whats.length > 1 ? ` It also fails here on ${inWords(whats.slice(1))}` : "";
      const reason = error.kind === "limit" ? "A macro calls itself without end" : reasonIn(error).replace(/\.$/, "");
      const message = `A tool with ${whats[0]} makes the template fail: ${reason}${others && `.${others}`}`;
      return { at, severity: "warning", rule: "drops-schema", message, request };
    });
  }
}

export function schemaDiagnostics(subject: Subject): Diagnostic[] {
  if (!subject.outline.variables.includes("tools") && !capabilitiesOf(subject.withTools).toolCarrier) return [];
  // The probes find no carrier for a template that prints no parameters.
  const carrier =
    capabilitiesOf(subject.withTools).toolCarrier ?? ((_, tools, messages): Request => ({ messages, tools }));
  const trial = new SchemaTrial(subject, carrier);
  if (!trial.promptWith("one parameter", toolTaking({ type: "string" }))?.includes(NAME)) return [];
  for (const [what, tool] of SPARSE) trial.promptWith(what, tool);
  return [...FAMILIES.flatMap((family) => trial.losses(family)), ...trial.crashes()];
}
