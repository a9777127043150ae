import { type Command, InvalidArgumentError, Option } from "commander";
import type { OptionType } from "../inference/options/option-types.ts";
import { type OptionTable, specsOf } from "../inference/options/options.ts";

const toNumber = (text: string): number => (text.trim() ? Number(text) : Number.NaN);

function toolChoiceOf(type: OptionType, text: string): unknown {
  return type.allows(text) ? text : { type: "function", function: { name: text } };
}

/** The name of a type of format, a format as JSON, or just its schema. */
function responseFormatOf(type: OptionType, text: string): unknown {
  if (type.allows({ type: text })) return { type: text };
  try {
    const value = JSON.parse(text);
    return type.allows(value) ? value : { type: "json_schema", json_schema: { schema: value } };
  } catch (error) {
    throw new InvalidArgumentError(`It must be text, json_object or a JSON Schema: ${(error as Error).message}.`);
  }
}

function parseValue(type: OptionType, text: string, earlier: unknown): unknown {
  if (type.kind === "number") return toNumber(text);
  if (type.kind === "texts") return [earlier ?? [], text].flat();
  if (type.kind === "tool-choice") return toolChoiceOf(type, text);
  if (type.kind === "response-format") return responseFormatOf(type, text);
  if (type.kind !== "biases") return text;
  const [, id, bias = ""] = /^(.*?)=(.*)$/s.exec(text) ?? [];
  if (id === undefined) throw new InvalidArgumentError("It must be ID=BIAS.");
  return Object.assign({}, earlier, { [id]: toNumber(bias) });
}

/** A flag for each option of a table. None has a value unless it is given, since a model's config may choose one. */
export function addTableFlags<Options>(command: Command, table: OptionTable<Options>): void {
  for (const [name, { type, help, variable, hasNoFlag, configKey, default: defaultValue }] of specsOf(table)) {
    if (hasNoFlag) continue;
    const flag = name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    if (type.kind === "boolean") {
      command.option(defaultValue ? `--no-${flag}` : `--${flag}`, help);
      continue;
    }
    const isRepeatable = type.kind === "texts" || type.kind === "biases";
    const hasDefault = defaultValue !== undefined && !configKey;
    const note = isRepeatable ? " (repeatable)" : hasDefault ? ` (default: ${defaultValue})` : "";
    const option = new Option(`--${flag} <${type.placeholder}>`, help + note).argParser((text, earlier) => {
      const value = parseValue(type, text, earlier);
      if (!type.allows(value)) throw new InvalidArgumentError(`It must be ${type.expected}.`);
      return value;
    });
    if (type.choices) option.choices(type.choices);
    command.addOption(variable ? option.env(variable) : option);
  }
}
