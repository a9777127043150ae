/** Keeps what `derive` gives for each object, for as long as that lives. */
export function once<Key extends object, Value>(derive: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => known.get(key) ?? (known.set(key, derive(key)).get(key) as Value);
}
