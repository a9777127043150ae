export async function collect(stream) {
  const pieces = [];
  for await (const piece of await stream) pieces.push(piece);
  return pieces;
}

export const failure = (promise) =>
  promise.then(
    () => Promise.reject(new Error("It should have failed")),
    (error) => error,
  );

/** The model, and the request and options of each of its replies. */
export function watched(model) {
  const asked = [];
  const stream = (request, options) => {
    asked.push({ request, options });
    return model.stream(request, options);
  };
  return { model: { ...model, stream }, asked };
}

/** A plain object keeps neither this order of keys nor this float. */
export const EXACT = '{"city": "Oslo", "2": 1.0}';
