/** Nine letters and digits, which every template accepts as a call's id. The same text gives the same id. */
export function shortId(text: string): string {
  const hashes = [0x811c9dc5, 0x9e3779b9].map((seed) => {
    let hash = seed;
    for (let index = 0; index < text.length; index++) {
      hash = Math.imul(hash ^ text.charCodeAt(index), 0x5bd1e995);
      hash ^= hash >>> 15;
    }
    return (hash >>> 0).toString(36).padStart(5, "0").slice(-5);
  });
  return hashes.join("").slice(1);
}
