// The worker that encodes images.
import { answerParent } from "../../workers/thread.ts";
import { visionMethods } from "../engine/vision/methods.ts";
import { TowerRunner } from "../engine/vision/tower-runner.ts";
import { converted } from "../onnx/data-file.browser.ts";
import { holdFiles } from "../weights/stored-file.browser.ts";

answerParent(
  visionMethods(async (tower) => {
    await holdFiles(tower.weights.weightFiles.concat(tower.weights.adapter?.file ?? []));
    return TowerRunner.open(tower).finally(() => converted.clear());
  }),
);
