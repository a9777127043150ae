// The rows of a table of flags, from the commands' own declarations.
import type { Command, Option } from "commander";
import { createProgram } from "../../cli/program.ts";

const code = (text: unknown): string => `\`${text}\``;

/** A help text is a fragment in lower case, in which flags and tags are bare. */
function sentenceOf(help: string): string {
  const marked = help
    .split(/(`[^`]*`)/)
    .map((part, index) => (index % 2 ? part : part.replace(/--[a-z-]+|\{%.*?%\}|\b\w+[_=]\S*[^\s,;)]|\*/g, code)))
    .join("");
  return `${marked[0].toUpperCase()}${marked.slice(1)}.`;
}

function rowOf({ flags, description, argChoices, defaultValue, envVar, negate }: Option): string[] {
  const notes = [
    argChoices && `One of ${argChoices.map(code).join(", ")}.`,
    defaultValue !== undefined && !negate && `The default is ${code(defaultValue)}.`,
    envVar && `It may be given as ${code(envVar)} in the environment.`,
  ];
  const spelling = flags.replace(/<(.*)>/, (_, value: string) => value.toUpperCase());
  return [code(spelling), [sentenceOf(description), ...notes.filter(Boolean)].join(" ")];
}

function commandNamed(name: string): Command {
  const command = createProgram().commands.find((one) => one.name() === name);
  if (!command) throw new Error(`chatc has no command named ${name}`);
  return command;
}

/** The flags that all of these commands have alike, with those of their subcommands. */
export function flagRows(names: string[]): string[][] {
  const [first, ...others] = names.map((name) => {
    const command = commandNamed(name);
    const options = [command, ...command.commands].flatMap((one) => one.options);
    return options.filter(({ hidden }) => !hidden).map(rowOf);
  });
  return first.filter((row) => others.every((rows) => rows.some((other) => String(other) === String(row))));
}
