// Fills in the manual's generated tables. Each stands between one of these marks and <!-- end -->:
//   <!-- flags: COMMAND… -->            the flags that the commands share
//   <!-- options: FILE INTERFACE… -->   the fields of interfaces in a source file
import { readdirSync } from "node:fs";
import { flagRows } from "./flags.ts";
import { optionRows } from "./options.ts";

const ROOT = new URL("../../", import.meta.url);
const TABLE = /^(<!-- (flags|options): (.+) -->)$[\s\S]*?^<!-- end -->$/gm;

export const manualPages = (): URL[] =>
  readdirSync(new URL("docs", ROOT), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => new URL(`docs/${name}`, ROOT));

function tableOf(head: string[], rows: string[][]): string {
  const lines = [head, head.map(() => "---"), ...rows];
  return lines.map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`).join("\n");
}

export function withTables(page: string): string {
  /** A flag in a table of several commands isn't listed again in the table of one of them. */
  const shared = new Set<string>();
  function flagTable(commands: string[]): string {
    const rows = flagRows(commands).filter((row) => !shared.has(`${commands} ${row}`));
    if (commands.length > 1) for (const command of commands) for (const row of rows) shared.add(`${command} ${row}`);
    return tableOf(["Flag", "Meaning"], rows);
  }
  function optionTable([file, ...names]: string[]): string {
    const rows = names.flatMap((name) => optionRows(new URL(file, ROOT), name));
    return tableOf(["Option", "Type", "Meaning"], rows);
  }
  return page.replace(TABLE, (_, mark: string, kind: string, words: string) => {
    const table = (kind === "flags" ? flagTable : optionTable)(words.split(" "));
    return `${mark}\n\n${table}\n\n<!-- end -->`;
  });
}
