import { test } from "uvu";
import * as assert from "uvu/assert";
import { svgOf } from "../../bench/chart.ts";
import { readWorkloads } from "../../bench/corpus.ts";
import { FORMATS } from "../../bench/formats/by-hand.ts";
import { cellOf, contender, race } from "../../bench/race.ts";
import { compile } from "../../chat/index.ts";
import { OWN_CASES, SPECIAL_TOKENS } from "../../conformance/corpus.ts";

const counting = contender("counting", String);
const stuck = contender("stuck", () => "0");
const broken = contender("broken", () => JSON.parse("{"));

test("a wrong output ends a race", async () => {
  const error = await race([counting, stuck], 1).catch((thrown) => thrown);
  assert.match(error.message, "counting and stuck give different outputs");
});

test("a peer that differs or fails is marked", async () => {
  const timings = await race([counting, { ...broken, peer: true }, { ...stuck, peer: true }], 1);
  assert.match(timings.map(cellOf).join("|"), /^[^|†]+s\|fails\|[^|]+s †$/);
});

test("the hand-written functions write what their templates do, for inputs that all differ", () => {
  const requests = readWorkloads(OWN_CASES).flatMap((workload) => workload.requests);
  for (const { source, byHand } of FORMATS) {
    const template = compile(source, { specialTokens: SPECIAL_TOKENS });
    for (const request of requests) assert.is(byHand(request), template.apply(request));
    assert.is(new Set(requests.map(byHand)).size, requests.length);
  }
});

test("a chart's bars are in proportion, and its labels stay text", () => {
  const bars = [
    { label: "<a>", value: 4, ours: true },
    { label: "b", value: 1, ours: false },
  ];
  const svg = svgOf({ title: "Speed", bars });
  const [long, short] = svg.match(/\d+(?=" height="22")/g);
  assert.is(long / short, 4);
  assert.not.match(svg, "<a>");
});

test.run();
