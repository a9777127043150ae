import type { ModelOptions, Reply } from "../../inference/index.ts";
import { serveOrders, start } from "./protocol.ts";

const { loadModel }: typeof import("../../inference/index.ts") = await import(
  new URL("../../dist/inference.js", import.meta.url).href
);
const model = await loadModel(start.source, { device: start.device, dtype: start.dtype } as ModelOptions);
const reasons = model.passedOver.map(({ device, reason }) => `; not ${device}: ${reason}`);

await serveOrders(`${model.device}, ${model.dtype}${reasons.join("")}`, async ({ messages }, order, onToken) => {
  const options = {
    maxNewTokens: order.tokens,
    temperature: 0,
    topLogprobs: order.withLogprobs ? 5 : 0,
    speculate: false,
  };
  let reply: Reply | undefined;
  for await (const event of model.stream({ messages }, options)) {
    onToken();
    if (event.type === "done") reply = event;
  }
  const { message, usage, logprobs } = reply as Reply;
  return {
    text: String(message.content),
    tokens: usage.completionTokens,
    logprobs: logprobs?.content.map(({ top_logprobs }) => top_logprobs.map(({ id, logprob }) => [id, logprob])),
  };
});
