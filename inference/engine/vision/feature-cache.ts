import { badRequest } from "../../../runtime/chat/request.ts";
import type { ImageFeatures, PromptImage } from "../../images/types.ts";

/** About a hundred pictures of SmolVLM or Gemma 3. */
const MOST_BYTES = 256 * 2 ** 20;

interface Encoding {
  features: Promise<ImageFeatures>;
  controller: AbortController;
  waiting: number;
  /** The field of the request that started it, which its errors name. */
  field: string;
}

const bytesOf = ({ embeddings, deepstack }: ImageFeatures): number => embeddings.byteLength * (1 + deepstack.length);

/** Remembers the features that were used last, and lets calls for one image share its encoding. */
export class FeatureCache {
  /** In the order of their last use. */
  readonly #kept = new Map<string, ImageFeatures>();
  readonly #inFlight = new Map<string, Encoding>();
  #bytes = 0;

  constructor(
    private readonly compute: (image: PromptImage, signal: AbortSignal) => Promise<ImageFeatures>,
    private readonly mostBytes: number = MOST_BYTES,
  ) {}

  async get(image: PromptImage, salt: string, signal: AbortSignal): Promise<ImageFeatures> {
    signal.throwIfAborted();
    const key = `${image.hash} ${salt}`;
    const kept = this.#kept.get(key);
    if (kept) return this.#keep(key, kept);

    const encoding = this.#inFlight.get(key) ?? this.#start(key, image);
    let abort = (): void => {};
    encoding.waiting++;
    try {
      return await new Promise((resolve, reject) => {
        abort = () => reject(signal.reason);
        signal.addEventListener("abort", abort);
        encoding.features.then(resolve, reject);
      });
    } catch (error) {
      const { message = "" } = Object(error);
      const namesAnother = encoding.field !== image.field && message.startsWith(encoding.field);
      throw namesAnother ? badRequest(image.field + message.slice(encoding.field.length)) : error;
    } finally {
      signal.removeEventListener("abort", abort);
      if (--encoding.waiting === 0) {
        this.#inFlight.delete(key);
        encoding.controller.abort();
      }
    }
  }

  #start(key: string, image: PromptImage): Encoding {
    const controller = new AbortController();
    const features = this.compute(image, controller.signal).then((computed) => this.#keep(key, computed));
    const encoding = { features, controller, waiting: 0, field: image.field };
    this.#inFlight.set(key, encoding);
    return encoding;
  }

  #keep(key: string, features: ImageFeatures): ImageFeatures {
    if (bytesOf(features) > this.mostBytes) return features;
    if (!this.#kept.delete(key)) this.#bytes += bytesOf(features);
    this.#kept.set(key, features);
    for (const [oldest, forgotten] of this.#kept) {
      if (this.#bytes <= this.mostBytes) break;
      this.#kept.delete(oldest);
      this.#bytes -= bytesOf(forgotten);
    }
    return features;
  }
}
