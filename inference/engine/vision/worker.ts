// The thread that encodes images in Node.
import { answerParent } from "../../../workers/thread.ts";
import { visionMethods } from "./methods.ts";
import { TowerRunner } from "./tower-runner.ts";

// A process's WebGPU sessions share one context, which two threads must not use at once.
answerParent(
  visionMethods(({ device, ...tower }) => TowerRunner.open({ ...tower, device: device === "webgpu" ? "cpu" : device })),
);
