import { openFiles } from "../../sources/open.ts";
import recorded from "../fixtures/models/default-model.json" with { type: "json" };
import { shareCacheWithRun } from "./cache.ts";
import { skipFor, testIf } from "./needs.ts";

export const DEFAULT_MODEL = recorded.model;

shareCacheWithRun();

// Only a run that forbids skips downloads the model. CI sets CHATC_NO_MODEL where the Hub doesn't serve it.
const { CHATC_NO_SKIP, CHATC_NO_MODEL } = process.env;
if (!CHATC_NO_SKIP || CHATC_NO_MODEL) process.env.HF_HUB_OFFLINE = "1";

/** Gives the `test` of tests that need a model's real weights. */
export async function testWithModel(model, remedy = "`chatc generate` fetches it") {
  const weights = await openFiles(model)
    .then((files) => files.path("model.safetensors"))
    .catch(() => undefined);
  const wanted = `${model} in the Hub cache (${remedy})`;
  return CHATC_NO_MODEL ? skipFor(wanted) : testIf(weights, wanted);
}

export const modelTest = await testWithModel(DEFAULT_MODEL, "`npm start` fetches it");
