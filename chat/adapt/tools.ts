// Tools, in a form in which the template prints every name, description and enum value.
import { attempt } from "../../runtime/attempt.ts";
import { badRequest } from "../../runtime/chat/request.ts";
import { TemplateError } from "../../runtime/errors.ts";
import { stringifyJson } from "../../runtime/json/dump.ts";
import { parseJson } from "../../runtime/json/parse.ts";
import { type Fields, fieldsOf, viewOf } from "../../runtime/values/fields.ts";
import { isDict } from "../../runtime/values/kinds.ts";
import { describePath } from "../model/chat.ts";
import { functionOf, type Tool } from "../model/tools.ts";
import { renderTools, sampleTools } from "../probe/tools.ts";
import { listOf, originalOf, originals } from "../schema/schema.ts";
import { simplified } from "../schema/simplify.ts";
import { joined, mapFields, mapInner, mapWords, outlineOf, spelt } from "../schema/words.ts";
import { type Context, OTHER_TEMPLATE, report } from "./changes.ts";
import { loosened } from "./search.ts";

/** The tool as OpenAI wraps it. */
export const wrapped = ({ name, offered }: Tool): object =>
  name === undefined || viewOf(offered).function ? offered : { type: "function", function: offered };

/** A copy of a tool with each word changed, and the words that it had. */
function withWords(tool: unknown, change: (word: unknown, place: number) => unknown): [object, string[]] {
  const words: string[] = [];
  const noted = (word: unknown): unknown => change(word, words.push(spelt(word)) - 1);
  const own = mapFields(functionOf(tool), (value, key) => {
    if (key === "parameters") return mapWords(value, noted);
    if (key === "parameter_definitions") return viewOf(mapWords({ properties: value }, noted)).properties;
    return (key === "name" || key === "description") && typeof value === "string" && value ? noted(value) : value;
  });
  return [viewOf(tool).function ? { ...fieldsOf(tool), function: own } : own, words];
}

const wordsOf = (tool: unknown): string[] => withWords(tool, (word) => word)[1];

/** A number stands in for a number, since templates treat an enum by its type. */
const STAND_IN = /zq(\d+)z|7391(\d{6})/g;
const standIn = (word: unknown, place: number): unknown => (typeof word === "string" ? `zq${place}z` : 7391e6 + place);

/**
 * The tool without the unions that alone say a parameter's type, as pydantic's `Optional[str]` does. A template that prints
 * the same for it shows no type there. Undefined if the tool has none.
 */
function withoutUnions(tool: object): object | undefined {
  const own = functionOf(tool);
  const parameters = viewOf(own.parameters);
  let hasUnion = false;
  const properties = mapFields(parameters.properties, (schema) => {
    const { anyOf, oneOf, ...rest } = viewOf(schema);
    if (rest.type || !(anyOf || oneOf)) return schema;
    hasUnion = true;
    return rest;
  });
  const bare = { ...own, parameters: { ...parameters, properties } };
  if (!hasUnion) return undefined;
  return viewOf(tool).function ? { ...fieldsOf(tool), function: bare } : bare;
}

/**
 * Whether the template prints each word of the tool. A word such as `id` may be in its own text by chance, so it is
 * first given stand-ins. It may also treat a name such as `type` apart, so each real word must then come as often.
 */
function printsWhole({ prober }: Context, tool: object): boolean {
  const render = (one: object): string => {
    const outcome = attempt(() => renderTools(prober, [one]) ?? "");
    // A macro that meets a schema it doesn't expect may call itself without end.
    if (outcome instanceof TemplateError && !outcome.report.includes("limits.callDepth")) throw outcome;
    return typeof outcome === "string" ? loosened(outcome) : "";
  };
  const [sample, given] = withWords(tool, standIn);
  const words = given.map(loosened);
  const unseen = new Set(words.keys());
  const expected = render(sample).replace(STAND_IN, (found, text, number) => {
    unseen.delete(+(text ?? number));
    return words[+(text ?? number)] ?? found;
  });
  if (unseen.size) return false;
  const prompt = render(tool);
  const untyped = withoutUnions(tool);
  if (untyped && render(untyped) === prompt) return false;
  return prompt === expected || words.every((word) => prompt.split(word).length >= expected.split(word).length);
}

/** The dict with any of `defaults` that it lacks, after its own keys. */
const completed = (dict: unknown, defaults: Fields): Fields => ({
  ...fieldsOf(dict),
  ...mapFields(defaults, (value, key) => viewOf(dict)[key] ?? value),
});

/** A simplified schema with the keywords that some templates take for granted. */
function withEveryKeyword(schema: unknown): Fields {
  const isArray = viewOf(schema).type === "array";
  return completed(mapInner(schema, withEveryKeyword), { description: "", ...(isArray && { items: { type: "any" } }) });
}

/** Only the names and types of a simplified schema. */
function skeletonOf(schema: unknown): Fields {
  const { type, nullable, properties, required, items } = viewOf(schema);
  return mapInner({ type, nullable, properties, required, items }, skeletonOf);
}

/** The ways to write one parameter, from the least changed to the most. */
function* formsOf(given: unknown, simple: Fields): Generator<unknown> {
  if (given !== undefined && !stringifyJson(given).includes('"$ref"')) {
    yield given;
    if (isDict(given)) yield completed(given, { description: "" });
  }
  yield simple;
  yield withEveryKeyword(simple);
  const { description, ...rest } = simple;
  const told = joined([description, `Form: ${outlineOf(rest)}`]);
  const { type, nullable } = simple;
  yield { ...skeletonOf(simple), description: told };
  yield { type, nullable, description: told };
  yield withEveryKeyword({ type, nullable, description: told });
}

/** The ways to write a tool, from the least changed to the most. */
function* toolFormsOf(context: Context, tool: Tool): Generator<object> {
  yield tool.offered;
  const outer = fieldsOf(wrapped(tool));
  yield outer;
  const { parameter_definitions, ...own } = completed(outer.function, { description: "", parameters: tool.parameters });
  const toolWith = (parameters: unknown, told?: unknown[]): object => ({
    ...outer,
    function: {
      ...own,
      ...(told && { description: joined([own.description, ...told]) }),
      parameters: completed(parameters, { type: "object", properties: {}, required: [] }),
    },
  });
  yield toolWith(own.parameters);

  const root = simplified(own.parameters, () => badRequest(`The schema of ${describePath(tool.path)} is too deep`));
  const { properties, required, type, title, description, ...rest } = root;
  // The parts that a root is made of may say more of a parameter than its own `properties` do.
  const { $ref, allOf, anyOf, oneOf, properties: declared } = viewOf(own.parameters);
  const given = viewOf(!($ref || allOf || anyOf || oneOf) && declared);
  const told: unknown[] = [];
  const fitted = mapFields(properties, (simple, name) => {
    const fits = (form: unknown): boolean => printsWhole(context, toolWith({ properties: { [name]: form } }));
    for (const form of formsOf(given[name], viewOf(simple))) if (fits(form)) return form;
    told.push(`Parameter ${outlineOf({ properties: { [name]: simple }, required })}.`);
    return [skeletonOf(simple), { type: viewOf(simple).type, description: "" }].find(fits);
  });
  yield toolWith({ ...root, properties: fitted }, told);
  const others = outlineOf(rest);
  // The options of a union of objects are told, and their keys are listed so that each has its type.
  const options = [rest.anyOf, rest.oneOf]
    .flatMap(listOf)
    .flatMap((one) => Object.entries(viewOf(viewOf(one).properties)));
  const listed = mapFields(Object.fromEntries(options), (_, name) => {
    const types = options.flatMap(([key, one]) => (key === name ? [viewOf(one).type] : []));
    return { type: joined(types, " | "), description: "" };
  });
  const toldWithRoot = [description, others && `Parameters: ${others}`, ...told];
  yield toolWith({ properties: { ...listed, ...fitted }, required }, toldWithRoot);
  yield toolWith({}, [`Parameters: ${outlineOf(root)}`]);
}

interface Fitted {
  /** The form that is printed whole, unless that is the given one. It is text, so that no caller can change it for the next. */
  json?: string;
  texts: string[];
}

function fit(context: Context, tool: Tool): Fitted | undefined {
  if (tool.name === undefined) {
    // A template has its own words for a built-in tool, so it need only change the prompt.
    const [alone, added] = [[], [tool.offered]].map((more) => renderTools(context.prober, [...sampleTools(), ...more]));
    return added && added !== alone ? { texts: [] } : undefined;
  }
  for (const form of toolFormsOf(context, tool))
    if (printsWhole(context, form))
      return { json: form === tool.offered ? undefined : stringifyJson(form, false), texts: wordsOf(form) };
  return undefined;
}

function fitTool(context: Context, tool: Tool): Tool {
  const { name, description, parameters, offered, path } = tool;
  const { prober, can } = context;
  const isWrapped = !!viewOf(offered).function;
  if (name && description !== undefined && isDict(parameters) && can.dumpsSchemas[isWrapped ? "wrapped" : "unwrapped"])
    return Object.assign({}, tool, { texts: [name, description] });
  const key = `tool ${stringifyJson(offered, false)}`;
  const fitted = prober.remember(key, () => fit(context, tool));
  if (!fitted)
    badRequest(
      `The template can't print all of the tool "${name ?? viewOf(offered).type}" (${describePath(path)})${OTHER_TEMPLATE}`,
    );
  if (!fitted.json) return { ...tool, texts: fitted.texts };
  const form = parseJson(fitted.json) as object;
  const schema = functionOf(form).parameters;
  if (schema && Object.keys(viewOf(parameters)).length) originals.set(schema as object, originalOf(parameters));
  report(context, "schema", tool);
  return { ...tool, offered: form, texts: fitted.texts };
}

export const fitTools = (context: Context, tools: readonly Tool[]): Tool[] =>
  tools.map((tool) => fitTool(context, tool));

/** What the prompt must hold of a tool. */
export const textsOfTool = ({ name, texts, offered }: Tool): string[] =>
  texts ?? (name === undefined ? [] : wordsOf(offered));
