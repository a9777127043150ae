// "chatc/inference" in a browser. Its types are those of the entry point for Node.
import { loadDefinition, openFiles, openTokenizerFiles } from "../../sources/browser/open.ts";
import type * as InNode from "../index.ts";
import { loadLocal } from "../model/load-local.ts";
import { BadOption } from "../model/plan.ts";
import { readTokenizer } from "../tokenizer/from-files.ts";
import { BROWSER_ENGINES } from "./engines.ts";

export { ModelError } from "../../workers/model-error.ts";

export const loadModel: typeof InNode.loadModel = async (source, options = {}) => {
  if (options.endpoint) throw new BadOption("endpoint", "is only for Node. In a page, call `chatc serve` over HTTP");
  return loadLocal(source, options, { openFiles, loadDefinition, engines: BROWSER_ENGINES });
};

export const loadTokenizer: typeof InNode.loadTokenizer = async (source, options = {}) =>
  readTokenizer(await openTokenizerFiles(source, options), options, loadDefinition);
