// Which variables switch a template's thinking and set its effort, and the values that it knows for them.
import type { Fields } from "../../runtime/values/fields.ts";
import { EFFORT_NAMES, EFFORTS, SWITCH_NAMES, SWITCH_WORDS } from "../model/thinking.ts";
import { ask } from "./content.ts";
import { type Prober, readsVariable } from "./prober.ts";
import { renderChat } from "./tools.ts";

export interface ThinkingControls {
  switches: [name: string, on: unknown, off: unknown][];
  /** The switches that it refuses to have off. */
  stuck: string[];
  /** `words` has the template's own word, or none, at each place of `EFFORTS`. */
  efforts: [name: string, words: (string | undefined)[], isOffByDefault: boolean][];
}

/** A value that no template knows. */
const NONSENSE = "qzx";

export function thinkingControls(prober: Prober): ThinkingControls {
  const controls: ThinkingControls = { switches: [], stuck: [], efforts: [] };
  const switchedOn: Fields = {};
  for (const name of [...SWITCH_NAMES, ...EFFORT_NAMES]) {
    if (!readsVariable(prober.template, name)) continue;
    const isSwitch = SWITCH_NAMES.includes(name);
    const render = (value: unknown): string | undefined =>
      renderChat(prober, [ask(prober)], {
        ...(!isSwitch && switchedOn),
        [name]: value,
        add_generation_prompt: true,
      })?.toLowerCase();
    const fallback = render(NONSENSE);
    // A template that prints whatever it is given doesn't know a word for printing it.
    const knows = (word: unknown): boolean =>
      ![undefined, fallback?.replaceAll(NONSENSE, `${word}`)].includes(render(word));
    if (isSwitch) {
      const pair = SWITCH_WORDS.find(
        ([on, off]) => render(on) && render(off) && render(on) !== render(off) && (knows(on) || knows(off)),
      );
      if (pair) controls.switches.push([name, ...pair]);
      else if (render(true) && !render(false)) controls.stuck.push(name);
      switchedOn[name] = pair?.[0];
      continue;
    }
    const isPrinted = fallback?.includes(NONSENSE);
    const spellings = EFFORTS.map((word, place) => (place ? [word] : [word, "no_think", "off"]));
    const known = spellings.flat().filter(knows);
    // What it makes of a word that it doesn't know is a level too, which the prompt may name.
    const named = spellings.flat().find((word) => {
      const pattern = new RegExp(`\\b${word}\\b`);
      return pattern.test(fallback ?? "") && known.some((other) => !pattern.test(render(other) as string));
    });
    if (isPrinted) known.push("low", "medium", "high");
    else if (fallback && known.length) known.push(named ?? "medium");
    const words = spellings.map((options) => options.find((word) => known.includes(word)));
    if (known.length) controls.efforts.push([name, words, !!words[0] && render(words[0]) === render(undefined)]);
  }
  return controls;
}
