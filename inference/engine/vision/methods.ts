// The side of the thread that decodes images and runs the tower. It is given one image at a time.
import { nextTurn } from "../../../workers/next-turn.ts";
import { pixelsOf } from "../../images/pixels.ts";
import type { ImageFeatures, Picture, ProcessorSettings } from "../../images/types.ts";
import type { TowerRunner, TowerSetup } from "./tower-runner.ts";

export interface VisionMethods {
  encode(work: { picture: Picture; processor: ProcessorSettings; tower: TowerSetup }): Promise<ImageFeatures>;
  /** Makes the encoding in progress fail at its next tile. */
  cancel(): void;
  release(): Promise<void>;
}

export function visionMethods(open: (tower: TowerSetup) => Promise<TowerRunner>): VisionMethods {
  let runner: TowerRunner | undefined;
  let isCancelled = false;

  async function checkCancelled(): Promise<void> {
    await nextTurn();
    if (isCancelled) throw new Error("The image's encoding was cancelled");
  }

  return {
    async encode({ picture, processor, tower }) {
      isCancelled = false;
      // First, so that a damaged file is refused without loading the tower.
      const pixels = await pixelsOf(processor, picture);
      runner ??= await open(tower);
      return runner.encode(pixels, checkCancelled);
    },
    cancel() {
      isCancelled = true;
    },
    release: async () => runner?.release(),
  };
}
