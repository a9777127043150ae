// "chatc/plugin": lets a bundler import a .jinja file as a compiled module.
import { relative, resolve } from "node:path";
import type { Plugin as EsbuildPlugin } from "esbuild";
import { bundle } from "../compiler/bundle/bundle.ts";
import type { Definition } from "../runtime/chat/template.ts";
import { TemplateError } from "../runtime/errors.ts";
import { readText } from "../sources/disk.ts";
import { importExtensions } from "../sources/extensions.ts";

export interface PluginOptions extends Pick<Definition, "specialTokens" | "limits"> {
  /** The path of a module whose exports `filters` and `globals` are added. */
  extensions?: string;
}

/** The part of Vite's and Rollup's plugin type that is used, so that neither need be installed. */
interface VitePlugin {
  name: string;
  enforce: "pre";
  load(this: { addWatchFile(path: string): void }, id: string): Promise<{ code: string; map: null } | null>;
}

const TEMPLATE_FILE = /\.jinja$/;

const inputsOf = (path: string, { extensions }: PluginOptions): string[] =>
  extensions ? [path, resolve(extensions)] : [path];

async function moduleOf(path: string, options: PluginOptions): Promise<string> {
  const { specialTokens, limits } = options;
  // The name ends up in the bundle, so it is not the absolute path.
  const file = relative(".", path).replaceAll("\\", "/");
  const sources = [{ name: "default", file, source: await readText(path, file) }];
  const extensions = options.extensions ? await importExtensions(options.extensions) : undefined;
  return (await bundle({ sources, specialTokens, limits }, { extensions })).code;
}

export function esbuildPlugin(options: PluginOptions = {}): EsbuildPlugin {
  return {
    name: "chatc",
    setup(build) {
      build.onLoad({ filter: TEMPLATE_FILE, namespace: "file" }, async ({ path }) => {
        const watchFiles = inputsOf(path, options);
        try {
          return { contents: await moduleOf(path, options), loader: "js", watchFiles };
        } catch (error) {
          if (!(error instanceof TemplateError)) throw error;
          return { errors: [{ text: error.message }], watchFiles };
        }
      });
    },
  };
}

export function vitePlugin(options: PluginOptions = {}): VitePlugin {
  return {
    name: "chatc",
    enforce: "pre",
    async load(id) {
      // An id with a query, such as ?raw, is Vite's own.
      if (!TEMPLATE_FILE.test(id)) return null;
      for (const input of inputsOf(id, options)) this.addWatchFile(input);
      return { code: await moduleOf(id, options), map: null };
    },
  };
}
