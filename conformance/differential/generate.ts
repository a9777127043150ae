import { BLIND_CALLS, CALL_FRAGMENTS } from "./calls.ts";
import { CHAT_STATEMENTS, chatRequest } from "./chats.ts";
import { DATA, type Data, dataFor } from "./data.ts";
import { EFFECT_FRAGMENTS, EFFECT_SETUPS, EFFECT_STATEMENTS, operandsWithEffects } from "./effects.ts";
import { EXPRESSIONS, FRAGMENTS, UNIONS } from "./expressions.ts";
import { Random } from "./random.ts";
import {
  BLOCK_STATEMENTS,
  JUMP_STATEMENTS,
  LOOP_STATEMENTS,
  NAMESPACE_STATEMENTS,
  SIMPLE_STATEMENTS,
  SPACES,
  STATEMENT_FRAGMENTS,
} from "./statements.ts";
import { ODD_SYNTAX, SYNTAX_FRAGMENTS } from "./syntax.ts";
import { bodyOf, leaf, sourceOf, type Tree } from "./tree.ts";

export interface Sample {
  tree: Tree;
  /** The variables of `render`, or, with `messages`, a request for `apply`. */
  data: Data;
}

/** What may be written at a point of the template. */
interface Place {
  expressionDepth: number;
  blockDepth: number;
  inLoop?: boolean;
  canJump?: boolean;
  hasNamespace?: boolean;
  hasEffects?: boolean;
}

const BODIES: Record<string, Partial<Place>> = {
  body: {},
  loopBody: { inLoop: true, canJump: true },
  closedBody: { canJump: false },
  namespaceBody: { hasNamespace: true },
  effectBody: { hasEffects: true },
};
const ALL_FRAGMENTS = {
  ...FRAGMENTS,
  ...STATEMENT_FRAGMENTS,
  ...SYNTAX_FRAGMENTS,
  ...CALL_FRAGMENTS,
  ...EFFECT_FRAGMENTS,
};
// Longest first, since a hole may be followed by a letter.
const KINDS = Object.keys({ ...BODIES, ...UNIONS, ...EXPRESSIONS, ...ALL_FRAGMENTS }).sort(
  (left, right) => right.length - left.length,
);
const HOLE = new RegExp(`\\$((?:${KINDS.join("|")})!?)`);
const FLAT: Place = { expressionDepth: 0, blockDepth: 0 };
const WRONG_KIND_CHANCE = 0.03;
const BARE_CHANCE = 0.1;
const EFFECT_CHANCE = 0.35;
const CHAT_EVERY = 20;

class Writer {
  private readonly spacingChance: number;

  constructor(private readonly random: Random) {
    this.spacingChance = random.pick([0, 0, 0.3, 0.9]);
  }

  template(): Tree {
    if (this.random.chance(0.35)) {
      const place = { expressionDepth: this.random.below(2), blockDepth: this.random.pick([1, 1, 2]) };
      return bodyOf([this.expand("statement", EFFECT_SETUPS, place)]);
    }
    if (this.random.chance(0.05)) return bodyOf([this.expand("statement", ODD_SYNTAX, FLAT)]);
    if (this.random.chance(0.05)) return bodyOf([this.expand("statement", BLIND_CALLS, FLAT)]);
    if (this.random.chance(0.4)) return this.body({ expressionDepth: this.random.below(2), blockDepth: 2 });
    const kind = this.random.pick(UNIONS.any);
    const printed = this.compound(kind, { expressionDepth: this.random.pick([1, 1, 2, 2, 3]), blockDepth: 0 });
    // In a list a value shows its kind: 1 from '1', Markup from str.
    const pieces = this.random.chance(0.7) ? ["{{ ", " }}"] : ["{{ [", "] }}"];
    return bodyOf([{ role: "statement", pieces, children: [printed] }]);
  }

  chatTemplate(): Tree {
    return bodyOf([this.expand("statement", CHAT_STATEMENTS, FLAT)]);
  }

  private expand(role: Tree["role"], choices: string[], place: Place): Tree {
    const form = this.random.pick(choices);
    const spelled = form.replace(/«(.*?)»/g, (_, options: string) => this.random.pick(options.split("‖")));
    const parts = spelled.split(HOLE);
    const pieces = parts.filter((_, index) => index % 2 === 0);
    const children = parts.filter((_, index) => index % 2 === 1).map((hole) => this.fill(hole, place));
    return { role, form, pieces, children };
  }

  private fill(hole: string, place: Place): Tree {
    if (hole in BODIES) return this.body({ ...place, ...BODIES[hole], blockDepth: place.blockDepth - 1 });
    if (place.hasEffects && (hole === "small" || hole === "width") && this.random.chance(EFFECT_CHANCE))
      return this.expand("fragment", EFFECT_FRAGMENTS.changingCount, place);
    if (hole in ALL_FRAGMENTS) return this.expand("fragment", ALL_FRAGMENTS[hole], place);
    if (hole.endsWith("!")) return this.expression(hole.slice(0, -1), place);
    return this.expression(this.random.chance(WRONG_KIND_CHANCE) ? "any" : hole, place);
  }

  private expression(kind: string, place: Place): Tree {
    if (kind in UNIONS) return this.expression(this.random.pick(UNIONS[kind]), place);
    if (place.hasEffects && this.random.chance(EFFECT_CHANCE))
      return this.expand("expression", operandsWithEffects(kind), place);
    if (!(kind in DATA) || (place.expressionDepth > 0 && this.random.chance(0.6))) return this.compound(kind, place);
    const { make, names } = DATA[kind];
    if (kind === "other" && this.random.chance(0.3)) return leaf("expression", this.random.pick(["u", "none"]));
    // Literals and variables take different paths: one is folded and of known type, the other is not.
    if (kind === "records" || this.random.chance(0.6)) return leaf("expression", this.random.pick(names));
    const literal = make(this.random).replaceAll("null", "none");
    return leaf("expression", literal.startsWith("-") ? `(${literal})` : literal);
  }

  private compound(kind: string, place: Place): Tree {
    const tree = this.expand("expression", EXPRESSIONS[kind], { ...place, expressionDepth: place.expressionDepth - 1 });
    // Regrouped, a power could take Python minutes.
    return { ...tree, bare: this.random.chance(BARE_CHANCE) && !sourceOf(tree).includes("**") };
  }

  private body(place: Place): Tree {
    return bodyOf(this.random.several(1, place.blockDepth > 0 ? 3 : 2, () => this.statement(place)));
  }

  private statement(place: Place): Tree {
    const { random } = this;
    let choices = SIMPLE_STATEMENTS;
    if (place.hasEffects && random.chance(place.blockDepth < 0 ? 0 : 0.4)) choices = EFFECT_STATEMENTS;
    else if (random.chance(place.blockDepth * 0.25)) choices = BLOCK_STATEMENTS;
    else if (place.inLoop && random.chance(0.3)) choices = LOOP_STATEMENTS;
    else if (place.canJump && random.chance(0.15)) choices = JUMP_STATEMENTS;
    else if (place.hasNamespace && random.chance(0.5)) choices = NAMESPACE_STATEMENTS;
    const statement = this.expand("statement", choices, place);
    if (random.chance(this.spacingChance)) statement.spaced = statement.pieces.map((piece) => this.space(piece));
    return statement;
  }

  private space(piece: string): string {
    const outside = (): string => this.random.several(0, 2, () => this.random.pick(SPACES)).join("");
    const inside = (): string => this.random.pick([" ", " ", " ", "\n", "\t "]);
    const control = (allowsPlus: boolean): string => this.random.pick(["", "", "-", allowsPlus ? "+" : ""]);
    return piece.replace(/(\{[{%#]) | ([}%#]\})/g, (_, opener?: string, closer?: string) =>
      opener ? outside() + opener + control(true) + inside() : inside() + control(closer !== "}}") + closer + outside(),
    );
  }
}

export function generate(seed: number, index: number): Sample {
  const random = new Random(seed, index);
  if (index % CHAT_EVERY === CHAT_EVERY - 1)
    return { tree: new Writer(random).chatTemplate(), data: chatRequest(random) };
  const tree = new Writer(random).template();
  return { tree, data: dataFor(sourceOf(tree), random) };
}
