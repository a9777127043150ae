// Lays a row out for `--show`: what a trainer does with each part, then the part.
import type { Passage } from "../dataset/lines/line.ts";
import { painter, wantsColour } from "./colour.ts";
import { visible } from "./explain.ts";

const STYLES: Record<Passage["use"], string> = {
  untrained: "2",
  trained: "32",
  chosen: "32",
  desirable: "32",
  rejected: "31",
  undesirable: "31",
};

export function printRow(number: number, passages: Passage[]): void {
  const paint = painter(wantsColour());
  const width = passages.reduce((most, { use }) => Math.max(most, use.length), 0);
  let output = `Row ${number}\n`;
  for (const { text, use } of passages) {
    for (const line of text.split(/(?<=\n)/)) {
      // Prose is easier to read with its spaces, but one at either end would go unseen.
      const shown = visible(line).replace(/(?<=[^·])·(?=[^·↵])/g, " ");
      output += `${paint(STYLES[use], `${use.padEnd(width)} │ ${shown}`)}\n`;
    }
  }
  console.log(output);
}
