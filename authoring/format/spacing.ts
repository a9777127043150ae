// Lays out the tokens inside one tag.
const WIDTH = 120;
const OPERATOR_WORDS = new Set(["and", "or", "not", "in", "is", "if", "elif", "else", "print", "for", "set", "with"]);
/** Where a long tag may be broken, best first. A line starts with an operator, and ends with a comma. */
const BREAKS = [["if", "else"], ["or"], ["and"], [","], ["+", "~"]];
const OPENERS = "([{";
const CLOSERS = ")]}";

export interface Piece {
  text: string;
  /** Whether a space comes before it. */
  isSpaced: boolean;
  /** How many brackets are open around it. */
  depth: number;
}

/** A line break in a string is written as its escape. A backslash before one joins the lines. */
const onOneLine = (image: string): string =>
  image.replace(/\\(?:\r\n|[\s\S])|\r\n?|\n/g, (part) => (part[0] !== "\\" ? "\\n" : /[\r\n]/.test(part) ? "" : part));

export function piecesOf(images: string[], isStatement: boolean): Piece[] {
  const open: string[] = [];
  const isKeyword = (at: number): boolean =>
    (isStatement && at === 0) || (OPERATOR_WORDS.has(images[at]) && ![".", "|"].includes(images[at - 1]));
  const endsValue = (at: number): boolean => at >= 0 && /[\p{XID_Continue}'")\]}]$/u.test(images[at]) && !isKeyword(at);

  function isSpaced(at: number): boolean {
    const [before, image] = [images[at - 1], images[at]];
    if (!at) return false;
    // Some engines would take two braces for the tag's end, and a dot after a number for a fraction's.
    if ((before === "}" && image === "}") || (image === "." && /^\d/.test(before) && images[at - 2] !== "."))
      return true;
    if (OPENERS.includes(before) || before === "." || CLOSERS.includes(image) || ",.:".includes(image)) return false;
    if (before === ":") return open.at(-1) !== "[";
    if (before === "=" || image === "=") return !open.length;
    if (["-", "+", "*", "**"].includes(before) && !endsValue(at - 2)) return "*".includes(image[0]);
    return !((image === "(" || image === "[") && endsValue(at - 1));
  }

  return images.map((image, at) => {
    const spaced = isSpaced(at);
    if (CLOSERS.includes(image)) open.pop();
    const piece = { text: onOneLine(image), isSpaced: spaced, depth: open.length };
    if (OPENERS.includes(image)) open.push(image);
    return piece;
  });
}

const joined = (pieces: Piece[]): string =>
  pieces.map(({ text, isSpaced }, at) => (at && isSpaced ? ` ${text}` : text)).join("");

/** The runs between the best of the places where `pieces` may be broken, each broken again if it is too long. */
function runsOf(pieces: Piece[], room: number): Piece[][] {
  if (joined(pieces).length <= room) return [pieces];
  const rankAt = (at: number): number => {
    const { text, depth } = pieces[at - 1].text === "," ? pieces[at - 1] : pieces[at];
    const rank =
      pieces[at].isSpaced && pieces[at].text !== "," ? BREAKS.findIndex((words) => words.includes(text)) : -1;
    return rank < 0 ? Number.POSITIVE_INFINITY : depth * BREAKS.length + rank;
  };
  const places = [...pieces.keys()].slice(2);
  const best = places.reduce((least, at) => Math.min(least, rankAt(at)), Number.POSITIVE_INFINITY);
  if (!Number.isFinite(best)) return [pieces];
  const starts = [0, ...places.filter((at) => rankAt(at) === best)];
  return starts.flatMap((start, index) => runsOf(pieces.slice(start, starts[index + 1]), room));
}

/** As few lines as fit, when each starts `indent` columns in. */
export function linesOf(pieces: Piece[], indent: number): string[] {
  const room = Math.max(WIDTH - indent - "{%-  %}".length, 40);
  const lines: string[] = [];
  for (const run of runsOf(pieces, room).map(joined)) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + run.length <= room) lines[lines.length - 1] = `${last} ${run}`;
    else lines.push(run);
  }
  return lines;
}
