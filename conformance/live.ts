import { loadDefinition } from "../sources/definition.ts";
import { OWN_CASES, readConversations, type Suite } from "./corpus.ts";
import { startReference } from "./python.ts";

/** Our conversations on a model's template. Each side loads the source by itself, so loading is compared too. */
export async function liveSuite(source: string, python?: string): Promise<Suite> {
  const definition = await loadDefinition(source);
  const reference = startReference(source, python);
  try {
    const cases = readConversations(OWN_CASES).map(async ([name, request]) => ({
      name,
      input: { request },
      expected: await reference.ask({ request }),
    }));
    return { definition, cases: await Promise.all(cases) };
  } finally {
    reference.close();
  }
}
