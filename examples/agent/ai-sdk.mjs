// An agent on a small local model, with Vercel's AI SDK. The first run downloads 3.4 GB.
//
//     npm install ai zod onnxruntime-node
//     node ai-sdk.mjs [QUESTION]
import { stepCountIs, streamText, tool } from "ai";
import { chatc } from "chatc/ai-sdk";
import { z } from "zod";

const STOCK = { hammers: 14, nails: 5200, saws: 3 };

const countStock = tool({
  description: "Tells how many of an item the shop has in stock.",
  inputSchema: z.object({ item: z.enum(Object.keys(STOCK)) }),
  execute: ({ item }) => ({ item, in_stock: STOCK[item] }),
});

const { fullStream } = streamText({
  // This model knows tool calls, but its template ignores `tools`.
  model: chatc("HuggingFaceTB/SmolLM2-1.7B-Instruct", { emulateTools: true, dtype: "q8" }),
  tools: { count_stock: countStock },
  prompt: process.argv[2] ?? "How many hammers are in stock?",
  temperature: 0,
  maxOutputTokens: 200,
  stopWhen: stepCountIs(4),
});

for await (const part of fullStream) {
  if (part.type === "tool-call") console.log(`call:   ${part.toolName} ${JSON.stringify(part.input)}`);
  if (part.type === "tool-result") console.log(`result: ${JSON.stringify(part.output)}`);
  if (part.type === "text-delta") process.stdout.write(part.text);
  if (part.type === "error") process.exitCode = 1;
}
console.log();
await chatc.dispose();
