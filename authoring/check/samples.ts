// The requests that a template is tried on.

import { capabilitiesOf } from "../../chat/probe/capabilities.ts";
import { inForm, textPart } from "../../chat/probe/content.ts";
import type { Prober } from "../../chat/probe/prober.ts";
import { printsPart } from "../../chat/probe/roles.ts";
import type { Message, Request } from "../../runtime/chat/request.ts";
import type { Fields } from "../../runtime/values/fields.ts";

export const IMAGE: Fields = { type: "image", image: "a.png", url: "a.png" };
export const IMAGE_URL: Fields = { type: "image_url", image_url: { url: "a.png" } };
const MAX_VARIABLES = 24;
/** Mistral's templates take only nine letters or digits. */
const IDS = ["call00001", "call00002"];

const ARGUMENTS = { city: " Oslo ", days: 3, exact: true, fields: ["wind", "rain"], near: { km: 5 } };
const PROPERTIES = {
  city: { type: "string", description: " A city's name ", enum: ["Oslo", "Lima"] },
  days: { type: "integer", description: "How far ahead", default: 1 },
  exact: { type: "boolean", description: "Whether to round" },
  fields: { type: "array", description: "What to report", items: { type: "string" } },
  near: { type: "object", description: "An area", properties: { km: { type: "number", description: "Its radius" } } },
};
const TOOLS = ["get_weather", "get_tide"].map((name) => ({
  type: "function",
  function: {
    name,
    description: " Looks it up. ",
    parameters: { type: "object", properties: PROPERTIES, required: ["city"] },
  },
}));
const DOCUMENTS = [{ doc_id: 0, title: "Tides", text: " They turn twice a day. " }];

function calling(content: unknown, values: unknown, count = 1): Message {
  const tool_calls = TOOLS.slice(0, count).map(({ function: { name } }, index) => ({
    id: IDS[index],
    type: "function",
    function: { name, arguments: values },
  }));
  return { role: "assistant", content, tool_calls };
}

const resultOf = (content: unknown, index = 0): Message => ({
  role: "tool",
  name: TOOLS[index].function.name,
  tool_call_id: IDS[index],
  content,
});

/** Chats as transformers documents them, with content in the shape that this template takes. */
export function ordinaryRequests(prober: Prober): Request[] {
  const shaped = (text: string): unknown => inForm(capabilitiesOf(prober).userForms, text);
  const system = { role: "system", content: shaped(" Be brief.\n") };
  const user = { role: "user", content: shaped("\n What's the WEATHER\r\n\nin Tromsø? ") };
  const assistant = { role: "assistant", content: shaped(" It's cold.\n\n") };
  const thought = { ...assistant, reasoning_content: "\n Hmm. \n" };
  const inline = { role: "assistant", content: shaped("<think>\n Hmm. \n</think>\n\n Cold. ") };
  const chats: Message[][] = [
    [user],
    [system, user],
    [user, assistant],
    [system, user, assistant, user],
    [user, thought, user, thought],
    [user, inline, user, inline],
  ];
  const image = [IMAGE, IMAGE_URL].find((part) => printsPart(prober, part));
  if (image) chats.push([{ role: "user", content: [image, textPart(" What is this? ")] }, assistant, user]);
  const results = [0, 1].map((index) => resultOf(shaped(" 3 °C "), index));
  const toolChats: Message[][] = [
    [user],
    [system, user],
    [user, calling(shaped(""), ARGUMENTS), results[0], assistant, user],
    [user, calling(shaped(""), JSON.stringify(ARGUMENTS)), results[0]],
    [system, user, calling(shaped(" Let me look. "), ARGUMENTS, 2), ...results],
  ];
  const carry = capabilitiesOf(prober).toolCarrier ?? ((_, tools, messages): Request => ({ messages, tools }));
  return [
    ...chats.map((messages): Request => ({ messages })),
    ...toolChats.map((messages) => carry(prober, TOOLS, messages)),
    { messages: [system, user], documents: DOCUMENTS },
  ].flatMap((request) =>
    [false, true].map((add_generation_prompt) => ({ ...prober.variables, ...request, add_generation_prompt })),
  );
}

/** Requests that reach rarer branches: content of every type, unusual orders, and each variable set. */
export function unusualRequests(prober: Prober, variables: string[]): Request[] {
  const user = { role: "user", content: " Hi " };
  const assistant = { role: "assistant", content: " Hello " };
  const contents = [null, "", 7, { text: " a " }, [], [textPart(" a "), IMAGE, IMAGE_URL]];
  const chats = contents.flatMap((content): Message[][] => [
    [{ role: "system", content }, user],
    [{ role: "user", content }],
    [user, { role: "assistant", content }, user],
    [user, calling(content, ARGUMENTS), resultOf(" 3 ")],
    [user, calling("", content), resultOf(content)],
  ]);
  chats.push([assistant, user], [user, user], [user, { role: "system", content: " Late " }, user]);
  chats.push(...["developer", "ipython", "other"].map((role) => [{ role, content: " a " }, user]));
  const sparse = [{ type: "function", function: { name: "wait" } }, TOOLS[0].function];
  const requests: Request[] = [
    ...chats.map((messages) => ({ messages })),
    ...[[], ...sparse.map((tool) => [tool])].map((tools) => ({ messages: [user], tools })),
    ...variables
      .slice(0, MAX_VARIABLES)
      .flatMap((name) =>
        [true, false, " high "].map((value) => ({ messages: [user, assistant, user], [name]: value })),
      ),
  ];
  return requests.map((request) => ({ ...prober.variables, add_generation_prompt: true, ...request }));
}
