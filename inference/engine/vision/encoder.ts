import { ModelError } from "../../../workers/model-error.ts";
import { Thread } from "../../../workers/thread.ts";
import type { ImageEncoder, ImageFeatures, PromptImage } from "../../images/types.ts";
import type { Setup } from "../setup.ts";
import { FeatureCache } from "./feature-cache.ts";
import type { VisionMethods } from "./methods.ts";

const ENTRY = { source: "inference/engine/vision/worker.ts", built: "dist/vision-worker.js" };

/** Starts and reads nothing until the first image. */
export function openImageEncoder({ weights, processor, device, threads }: Setup): ImageEncoder {
  let thread: Thread<VisionMethods> | undefined;
  /** Images take turns, so that only one is held decoded. */
  let lastTurn: Promise<unknown> = Promise.resolve();

  async function compute(image: PromptImage, signal: AbortSignal): Promise<ImageFeatures> {
    signal.throwIfAborted();
    if (!processor || "decoder" in weights || !weights.architecture.vision) {
      throw new ModelError("unsupported", "This model doesn't take images");
    }
    const { vision, hiddenSize } = weights.architecture;
    if (!thread || thread.ended) thread = new Thread(ENTRY);
    const running = thread;
    const cancel = (): void => void running.call("cancel").catch(() => {});
    signal.addEventListener("abort", cancel);
    try {
      const tower = { weights, vision, device, threads };
      const features = await running.call("encode", { picture: image, processor, tower });
      const tokens = features.embeddings.length / hiddenSize;
      if (tokens === image.places.length) return features;
      const counts = `${image.places.length} tokens, and its vision half ${tokens}`;
      throw new ModelError("corrupt", `The model's configs disagree: its processor gives an image ${counts}`);
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }

  const cache = new FeatureCache((image, signal) => {
    const features = lastTurn.then(() => compute(image, signal));
    lastTurn = features.then(
      () => {},
      () => {},
    );
    return features;
  });
  return {
    encode: (image, salt, signal) => cache.get(image, salt, signal),
    async release() {
      await lastTurn;
      if (!thread || thread.ended) return;
      await thread.call("release");
      await thread.worker.terminate();
    },
  };
}
