import { times } from "./figures.ts";
import type { Chart } from "./measure.ts";

const WIDTH = 720;
const LABEL_WIDTH = 170;
const LONGEST_BAR = 480;
const ROW_HEIGHT = 32;
const TITLE_HEIGHT = 48;

const escaped = (text: string): string => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** Horizontal bars on a linear scale, on a white ground so that dark pages can show it. */
export function svgOf({ title, bars }: Chart): string {
  const largest = Math.max(...bars.map(({ value }) => value)) || 1;
  const height = TITLE_HEIGHT + bars.length * ROW_HEIGHT + 8;
  const rows = bars.map(({ label, value, ours }, row) => {
    const length = Math.round((value / largest) * LONGEST_BAR);
    return `  <g transform="translate(${LABEL_WIDTH} ${TITLE_HEIGHT + row * ROW_HEIGHT})">
    <text x="-10" y="16" text-anchor="end">${escaped(label)}</text>
    <rect width="${length}" height="22" rx="2" fill="${ours ? "#2563eb" : "#9ca3af"}"/>
    <text x="${length + 8}" y="16">${times(value)}</text>
  </g>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="14">
  <title>${escaped(title)}</title>
  <rect width="${WIDTH}" height="${height}" fill="#fff"/>
  <text x="16" y="28" font-weight="bold">${escaped(title)}</text>
${rows.join("\n")}
</svg>
`;
}
