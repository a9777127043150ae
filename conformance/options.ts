import { type Command, CommanderError, InvalidArgumentError } from "commander";

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

export function positiveNumber(text: string): number {
  if (!wholeNumber(text)) throw new InvalidArgumentError("Expected 1 or more.");
  return Number(text);
}

/** Runs a command with chatc's exit codes: 1 for failed work, 2 for bad usage. */
export async function runCommand(command: Command): Promise<void> {
  try {
    await command.exitOverride().parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode && 2;
    } else {
      console.error(error instanceof Error ? error.message : error);
      process.exitCode = 1;
    }
  }
}
