import { isBuiltin } from "node:module";

/**
 * Turns a bundled package's `require("fs")` into an import in that package's chunk. An ES module has no `require`,
 * and a banner that made one would tie every chunk to Node.
 */
export const requireBuiltins = {
  name: "require-builtins",
  setup(build) {
    build.onResolve({ filter: /^(node:)?[a-z_/\d]+$/ }, ({ path, kind }) =>
      kind === "require-call" && isBuiltin(path)
        ? { path: path.replace("node:", ""), namespace: "builtin" }
        : undefined,
    );
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `import builtin from "node:${path}"; module.exports = builtin;`,
    }));
  },
};
