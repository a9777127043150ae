import { openFiles } from "../../sources/open.ts";
import recorded from "../fixtures/models/default-model.json" with { type: "json" };
import { skipFor, testIf } from "./needs.ts";

export const DEFAULT_MODEL = recorded.model;

// Only a run that forbids skips downloads the model. CI sets CHATC_NO_MODEL where the Hub doesn't serve it.
const { CHATC_NO_SKIP, CHATC_NO_MODEL } = process.env;
if (!CHATC_NO_SKIP || CHATC_NO_MODEL) process.env.HF_HUB_OFFLINE = "1";
const weights = await openFiles(DEFAULT_MODEL)
  .then((files) => files.path("model.safetensors"))
  .catch(() => undefined);

const wanted = `${DEFAULT_MODEL} in the Hub cache (\`npm start\` fetches it)`;
export const modelTest = CHATC_NO_MODEL ? skipFor(wanted) : testIf(weights, wanted);
