// An agent on a small local model, with LangChain. The first run downloads 3.4 GB.
//
//     npm install langchain @langchain/core zod onnxruntime-node
//     node langchain.mjs [QUESTION]
import { ChatcModel } from "chatc/langchain";
import { createAgent, tool } from "langchain";
import { z } from "zod";

const STOCK = { hammers: 14, nails: 5200, saws: 3 };

const countStock = tool(({ item }) => JSON.stringify({ item, in_stock: STOCK[item] }), {
  name: "count_stock",
  description: "Tells how many of an item the shop has in stock.",
  schema: z.object({ item: z.enum(Object.keys(STOCK)) }),
});

const model = new ChatcModel({
  model: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
  // This model knows tool calls, but its template ignores `tools`.
  emulateTools: true,
  dtype: "q8",
  temperature: 0,
  maxNewTokens: 200,
});

const agent = createAgent({ model, tools: [countStock] });
const question = process.argv[2] ?? "How many hammers are in stock?";
const { messages } = await agent.invoke({ messages: [{ role: "user", content: question }] }, { recursionLimit: 8 });

for (const { type, text, tool_calls: calls = [] } of messages) {
  if (text) console.log(`${type}: ${text}`);
  for (const { name, args } of calls) console.log(`call: ${name} ${JSON.stringify(args)}`);
}
await model.dispose();
