import { env, InferenceSession } from "onnxruntime-node";
import { type SessionSettings, sessionOptions } from "./session-options.ts";

// Failures come back as exceptions, so ONNX Runtime needn't print them too.
env.logLevel = "fatal";

export function createSession(graph: string | Uint8Array, settings: SessionSettings): Promise<InferenceSession> {
  const options = sessionOptions(settings);
  // The two calls are of different overloads.
  return typeof graph === "string" ? InferenceSession.create(graph, options) : InferenceSession.create(graph, options);
}
