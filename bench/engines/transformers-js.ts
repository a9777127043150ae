import { peerSpeaker } from "../measures/generation/speakers.ts";
import { serveOrders, start } from "./protocol.ts";

// The folder's one graph has the name of an unquantized file, whatever is in it.
const speaker = await peerSpeaker(start.source, "fp32");

await serveOrders(`cpu, ${start.dtype}`, ({ messages }, { tokens }, onToken) =>
  speaker.reply(messages, tokens, onToken),
);
