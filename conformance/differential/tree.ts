/** A piece of a generated template. It keeps its structure so that it can be shrunk. */
export interface Tree {
  role: "body" | "statement" | "expression" | "fragment";
  /** The entry of the grammar that it came from; absent for a literal or a variable. */
  form?: string;
  /** The text around the children: one more piece than there are children. */
  pieces: string[];
  /** The same pieces with whitespace and whitespace control added. */
  spaced?: string[];
  /** Written without its parentheses, so that precedence decides what it means. */
  bare?: boolean;
  children: Tree[];
}

export function leaf(role: Tree["role"], text: string): Tree {
  return { role, pieces: [text], children: [] };
}

export function bodyOf(statements: Tree[]): Tree {
  return { role: "body", pieces: ["", ...statements.map(() => "")], children: statements };
}

export function sourceOf({ pieces, spaced = pieces, children }: Tree): string {
  let source = spaced[0];
  for (const [index, child] of children.entries()) {
    const delimited = /([([,]|\{\{|\w=| =) ?$/.test(pieces[index]) && /^([)\],]| [%}]\})/.test(pieces[index + 1]);
    const needsParentheses = child.role === "expression" && child.form && !child.bare && !delimited;
    source += (needsParentheses ? `(${sourceOf(child)})` : sourceOf(child)) + spaced[index + 1];
  }
  return source;
}

export function descendantsOf(tree: Tree): Tree[] {
  return tree.children.flatMap((child) => [child, ...descendantsOf(child)]);
}
