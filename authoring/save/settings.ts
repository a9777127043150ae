// The keys of tokenizer_config.json that are derived from a model's templates.
import { compileDefinition } from "../../compiler/compile.ts";
import { buildTokenizer } from "../../inference/tokenizer/build.ts";
import { readParts } from "../../inference/tokenizer/from-files.ts";
import type { Definition } from "../../runtime/chat/template.ts";
import { type Files, readConfig } from "../../sources/files.ts";
import { TOKENIZER_CONFIG } from "../../sources/model-templates.ts";
import { openFiles } from "../../sources/open.ts";
import { readSpecialTokens } from "../../sources/special-tokens.ts";
import { TOKENIZER_FILE } from "../../sources/tokenizer-files.ts";
import type { Templates } from "./plan.ts";
import { deriveResponseTemplate } from "./response/derive.ts";

interface Target {
  folder: string;
  target: Files;
}

/** The added tokens that chatc guards, less the special ones, which transformers guards unasked. */
async function controlTokensOf(definition: Definition, { folder, target }: Target): Promise<string[]> {
  if (!target.list().includes(TOKENIZER_FILE))
    throw new Error(
      `chat_control_tokens are added tokens of ${TOKENIZER_FILE}, which ${folder} lacks. Nothing was saved.`,
    );
  const parts = await readParts(await openFiles(folder), {});
  const { vocabulary } = buildTokenizer({ ...parts, chatControlTokens: undefined }, definition, {});
  return vocabulary.added.filter(({ control, special }) => control && !special).map(({ content }) => content);
}

/** They hold for all the templates that the model will have, which see its own special tokens. */
export async function deriveSettings(
  source: Definition,
  templates: Templates,
  place: Target,
  wanted: { responseTemplate?: boolean; chatControlTokens?: boolean },
): Promise<Record<string, unknown>> {
  const files = place.target.list().includes(TOKENIZER_CONFIG) ? await openFiles(place.folder) : undefined;
  const own = files && (await readSpecialTokens(files, (await readConfig(files, TOKENIZER_CONFIG)) ?? {}));
  const definition: Definition = {
    sources: [...templates].map(([name, text]) => ({ name, file: `${name}.jinja`, source: text })),
    specialTokens: { ...source.specialTokens, ...own },
  };
  return {
    ...(wanted.responseTemplate && { response_template: deriveResponseTemplate(compileDefinition(definition)) }),
    ...(wanted.chatControlTokens && { chat_control_tokens: await controlTokensOf(definition, place) }),
  };
}
