// Adds the time that this thread spends in ONNX Runtime's `run` to a counter that all threads share.
// It is CommonJS so that `--require` can put it into chatc's worker, which is measured as it is shipped.
const { getEnvironmentData } = require("node:worker_threads");
const { InferenceSession } = require("onnxruntime-node");

const milliseconds = getEnvironmentData("runtime clock");
const { run } = InferenceSession.prototype;

InferenceSession.prototype.run = async function (...args) {
  const start = performance.now();
  const outputs = await run.apply(this, args);
  milliseconds[0] += performance.now() - start;
  return outputs;
};
