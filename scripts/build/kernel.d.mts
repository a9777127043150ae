import type { Plugin } from "esbuild";

export const kernelBinary: Plugin;
