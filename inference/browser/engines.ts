import { ModelError } from "../../workers/model-error.ts";
import type { EngineHost } from "../engine/placement.ts";
import { EngineClient, type OnConverted } from "../engine/process/engine-client.ts";
import type { Command } from "../engine/process/protocol.ts";

class EngineWorker extends EngineClient {
  // Bundlers find a worker by exactly this form.
  readonly #worker = new Worker(new URL("./browser-engine.js", import.meta.url), { type: "module" });

  constructor(onConverted?: OnConverted) {
    super(onConverted);
    this.#worker.onmessage = ({ data }) => this.take(data);
    this.#worker.onerror = (event) => {
      event.preventDefault();
      const unloaded =
        "can't be loaded. Install onnxruntime-web, and see docs/reference/generation/browser.md for what your bundler needs";
      this.kill(
        new ModelError("crashed", `The model's worker ${event.message ? `failed: ${event.message}` : unloaded}`),
      );
    };
  }

  async kill(reason: Error): Promise<void> {
    this.end(reason);
    this.#worker.terminate();
  }

  protected send(command: Command): void {
    this.#worker.postMessage(command);
  }
}

type Adapter = { info: { isFallbackAdapter?: boolean }; features: ReadonlySet<string> };
type Gpu = { requestAdapter(): Promise<Adapter | null> };

const findAdapter = async (): Promise<Adapter | null | undefined> =>
  (navigator as { gpu?: Gpu }).gpu?.requestAdapter().catch(() => null);

async function gpuObstacle(): Promise<string | undefined> {
  const adapter = await findAdapter();
  if (!adapter) return "the browser offers no GPU";
  return adapter.info.isFallbackAdapter
    ? "the browser has only a software driver, which is slower than the CPU"
    : undefined;
}

export const BROWSER_ENGINES: EngineHost = {
  start: (onConverted) => new EngineWorker(onConverted),
  candidates: async () => [{ device: "webgpu", obstacle: await gpuObstacle() }],
  lacksHalves: async () => !(await findAdapter())?.features.has("shader-f16"),
  async requireRuntime() {
    const probe = new EngineWorker();
    try {
      await probe.call("probe", "cpu");
    } catch (cause) {
      throw new ModelError("device", (cause as Error).message, { cause });
    } finally {
      await probe.kill(new Error("The probe is over"));
    }
  },
  lacksBlockKernel: true,
  // More floats than this don't fit WebAssembly's memory.
  mostWidened: 4e8,
  requirements: { webgpu: "WebGPU needs a browser that has it turned on, and a page from https: or localhost." },
};
