// A pattern as a graph of nodes, whose threads run side by side in the order in which Oniguruma would try them.
import type { Alphabet, CharacterSet } from "./alphabet.ts";
import type { Expression, Pattern } from "./pattern.ts";

type Node =
  | { kind: "match" }
  | { kind: "character"; set: CharacterSet; next: number }
  | { kind: "lookahead"; set: CharacterSet; negated: boolean; next: number }
  | { kind: "fork"; branches: number[] };

/** Whether the next character is in a set. At the end of the text, it is in none. */
export type Upcoming = (set: CharacterSet) => boolean;

export interface Advance {
  /** The nodes that take the next character, best first. Those that rank below a match are left out. */
  takers: number[];
  /** Whether a thread matches just before the next character. */
  matches: boolean;
}

const MAX_NODES = 4096;

export class Nfa {
  readonly #nodes: Node[] = [{ kind: "match" }];
  /** The nodes from which forks alone lead to the match. */
  readonly #sure = new Set([0]);
  readonly alphabet: Alphabet;
  readonly start: number;

  constructor({ expression, alphabet }: Pattern) {
    this.alphabet = alphabet;
    this.start = this.#compile(expression, 0);
    // A fork comes before or after its branches, so this repeats until it finds no more.
    for (let size = 0; size < this.#sure.size; ) {
      size = this.#sure.size;
      this.#nodes.forEach((node, id) => {
        if (node.kind === "fork" && node.branches.some((branch) => this.#sure.has(branch))) this.#sure.add(id);
      });
    }
  }

  #add(node: Node): number {
    if (this.#nodes.length === MAX_NODES) throw new SyntaxError("A scanner can't express so many repetitions");
    return this.#nodes.push(node) - 1;
  }

  #compile(expression: Expression, next: number): number {
    switch (expression.kind) {
      case "sequence":
        return expression.parts.reduceRight((after, part) => this.#compile(part, after), next);
      case "choice":
        return this.#add({ kind: "fork", branches: expression.parts.map((part) => this.#compile(part, next)) });
      case "repeat": {
        const { body, min, max, lazy } = expression;
        let first = next;
        for (let optional = max === Infinity ? 1 : max - min; optional > 0; optional--) {
          const branches = [next];
          const fork = this.#add({ kind: "fork", branches });
          branches.splice(Number(lazy), 0, this.#compile(body, max === Infinity ? fork : first));
          first = fork;
        }
        for (let count = 0; count < min; count++) first = this.#compile(body, first);
        return first;
      }
      default:
        return this.#add({ ...expression, next });
    }
  }

  /** Follows the threads up to the next character. A thread ends at a node in `seen`, which gains those it passes. */
  advance(threads: number[], upcoming: Upcoming, seen: Set<number>): Advance {
    const takers: number[] = [];
    const pending = threads.toReversed();
    for (let id = pending.pop(); id !== undefined; id = pending.pop()) {
      const node = this.#nodes[id];
      if (node.kind === "match") return { takers, matches: true };
      if (seen.has(id)) continue;
      seen.add(id);
      if (node.kind === "fork") pending.push(...node.branches.toReversed());
      else if (node.kind === "lookahead") {
        if (upcoming(node.set) !== node.negated) pending.push(node.next);
      } else if (upcoming(node.set)) takers.push(id);
    }
    return { takers, matches: false };
  }

  /** Where the takers are once they have taken their character. */
  after(takers: number[]): number[] {
    return takers.map((id) => (this.#nodes[id] as { next: number }).next);
  }

  /** Whether one of the takers has a match once it has taken its character, whatever follows. */
  surelyMatches(takers: number[]): boolean {
    return this.after(takers).some((id) => this.#sure.has(id));
  }

  /** Whether any character is sure to start a match, so that the matches cover every text. */
  matchesEverything(): boolean {
    return this.alphabet.isCoveredBy((code, properties) =>
      this.surelyMatches(this.advance([this.start], (set) => set(code, properties), new Set()).takers),
    );
  }
}
