import { relative } from "node:path";

/**
 * Leaves chatc's imports of these packages as they are. A bundled package gets its own dependencies bundled all the same,
 * since it may need another version than chatc does.
 */
export const externals = (names) => ({
  name: "externals",
  setup(build) {
    build.onResolve({ filter: /^[^.]/ }, ({ path, importer }) => {
      const isListed = names.some((name) => path === name || path.startsWith(`${name}/`));
      return isListed && !relative(".", importer).includes("node_modules") ? { path, external: true } : undefined;
    });
  },
});
