// `multipleOf` in decimal arithmetic, as a schema's author means it: 0.3 is a multiple of 0.1.

const greatestDivisor = (a: bigint, b: bigint): bigint => (b ? greatestDivisor(b, a % b) : a);

/** The shortest decimal that is this number, without its sign, times 10 to the `places`, in lowest terms. */
function fractionOf(value: number, places = 0): [numerator: bigint, denominator: bigint] {
  const [mantissa, exponent] = Math.abs(value).toExponential().split("e");
  const digits = mantissa.replace(".", "");
  const shift = Number(exponent) - digits.length + 1 + places;
  const [top, bottom] = [BigInt(digits) * 10n ** BigInt(Math.max(shift, 0)), 10n ** BigInt(Math.max(-shift, 0))];
  const divisor = greatestDivisor(top, bottom);
  return [top / divisor, bottom / divisor];
}

export function isMultiple(value: number, step: number): boolean {
  if (!Number.isFinite(value)) return false;
  const [[top, bottom], [stepTop, stepBottom]] = [fractionOf(value), fractionOf(step)];
  return (top * stepBottom) % (bottom * stepTop) === 0n;
}

/** The least multiple of all the steps that has no more than `places` decimals, times 10 to the `places`. */
export function commonStep(steps: readonly number[], places: number): bigint {
  return steps
    .map((step) => fractionOf(step, places)[0])
    .reduce((common, step) => (common / greatestDivisor(common, step)) * step, 1n);
}
