// Readers of flags' values. Commander reports what they throw as bad usage.
import { InvalidArgumentError, Option } from "commander";
import { DEFAULT_LIMITS } from "../runtime/limits.ts";

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?))?$/;

function mustBe(what: string): never {
  throw new InvalidArgumentError(`It must be ${what}.`);
}

function numberReader(what: string, allows: (value: number) => boolean): (text: string) => number {
  return (text) => (text.trim() && Number.isFinite(Number(text)) && allows(Number(text)) ? Number(text) : mustBe(what));
}

export const parseWhole = numberReader(
  "a whole number, 0 or more",
  (value) => Number.isSafeInteger(value) && value >= 0,
);
export const parseCount = numberReader(
  "a whole number, 1 or more",
  (value) => Number.isSafeInteger(value) && value >= 1,
);

/** Local time, unless the text names a zone. `Date` alone reads a bare day as UTC, and February 30 as a day in March. */
export function parseTime(text: string): Date {
  const [, day, time = "00:00"] = ISO_TIME.exec(text) ?? [];
  const value = new Date(`${day}T${time}`);
  const real = day && !Number.isNaN(value.getTime()) && new Date(day).toISOString().startsWith(day);
  return real ? value : mustBe("a date such as 2025-01-31 or 2025-01-31T09:30:00");
}

function splitPair(text: string): [name: string, value: string] {
  const [, name, value] = /^(\w+)=(.*)$/s.exec(text) ?? mustBe("NAME=VALUE");
  return [name, value];
}

export function collectText(text: string, earlier?: Record<string, string>): Record<string, string> {
  const [name, value] = splitPair(text);
  return { ...earlier, [name]: value };
}

/** The value is JSON if it reads as that, with Python's `True` and `False` too, and else text. */
function collectVariable(text: string, earlier?: Record<string, unknown>): Record<string, unknown> {
  const [name, value] = splitPair(text);
  try {
    return { ...earlier, [name]: JSON.parse(value.replace(/^(True|False)$/, (word) => word.toLowerCase())) };
  } catch {
    return { ...earlier, [name]: value };
  }
}

export const variableOption = (): Option =>
  new Option(
    "--var <name=value>",
    "set a template variable, such as enable_thinking=false; the value is JSON, or else text (repeatable)",
  ).argParser(collectVariable);

export function collectLimit(text: string, earlier?: Record<string, number>): Record<string, number> {
  const [name, value] = splitPair(text);
  if (!Object.hasOwn(DEFAULT_LIMITS, name)) mustBe(`one of ${Object.keys(DEFAULT_LIMITS).join(", ")}`);
  return { ...earlier, [name]: parseCount(value) };
}

export function upTo(most: number, parse: (text: string) => number): (text: string) => number {
  return (text) => {
    if (parse(text) > most) throw new InvalidArgumentError(`It must be ${most} or less.`);
    return Number(text);
  };
}

export const parsePort = upTo(65535, parseWhole);
