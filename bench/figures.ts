export function median(values: number[]): number {
  const sorted = values.toSorted((left, right) => left - right);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function geometricMean(values: number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

const threeDigits = (value: number): string => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

export const times = (ratio: number): string => `${threeDigits(ratio)}×`;
export const perSecond = (tokens: number): string => `${threeDigits(tokens)} tokens/s`;
export const megabytes = (count: number | undefined): string => (count ? `${threeDigits(count / 1e6)} MB` : "unknown");
export const bytes = (count: number): string => `${Math.round(count).toLocaleString("en-US")} B`;

export function duration(milliseconds: number): string {
  return milliseconds < 1 ? `${threeDigits(milliseconds * 1000)} µs` : `${threeDigits(milliseconds)} ms`;
}
