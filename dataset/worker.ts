import { answerParent } from "../workers/thread.ts";
import { createConverter } from "./convert.ts";

answerParent(createConverter());
