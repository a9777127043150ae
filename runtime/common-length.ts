/**
 * The length of the start that `part` shares with `whole` from `start` to `end`. They are two lists or two texts, and
 * of texts it never counts half a character.
 */
export function commonLength<Item>(
  part: ArrayLike<Item>,
  whole: ArrayLike<Item>,
  start: number = 0,
  end: number = whole.length,
): number {
  let length = 0;
  while (start + length < end && length < part.length && part[length] === whole[start + length]) length++;
  return typeof part === "string" && ((part as string).codePointAt(length - 1) ?? 0) > 0xffff ? length - 1 : length;
}
