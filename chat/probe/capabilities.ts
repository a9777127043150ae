// All that the probes learn of a template, in one record. Each entry is worked out when it is first read.
import {
  type CallAlternatives,
  type CallForm,
  callAlternatives,
  callForm,
  continuesTurnWithCall,
  keepsPreambleAfterAnswer,
  knowsResultRole,
  type PreamblePlace,
  pairsResultsById,
  preamblePlace,
  type ResultForms,
  readsIds,
  readsResultName,
  resultForms,
  takesAnyIds,
  takesDataResult,
  takesParallelCalls,
} from "./calls.ts";
import { type ContentForms, userForms } from "./content.ts";
import { type TurnEnding, turnEnding } from "./ending.ts";
import {
  assistantForms,
  keepsSystemAfterAnswer,
  knowsDeveloper,
  printsDocuments,
  printsSystemVariable,
  systemForms,
  takesLateSystem,
  takesRepeats,
  takesTwoSystems,
} from "./messages.ts";
import type { Prober } from "./prober.ts";
import {
  callReasoningField,
  type InlineReasoning,
  inlineReasoning,
  keepsReasoningBeforeCall,
  ownReasoningTags,
  printsThinkingPart,
  reasoningField,
  rolesAfterResult,
  takesReasoningWithPreamble,
} from "./reasoning.ts";
import { type Carrier, dumpsSchemas, teachesCallTags, toolCarrier } from "./tools.ts";

export interface Capabilities {
  /** The forms of content that it prints for each role. */
  userForms: ContentForms;
  assistantForms: ContentForms;
  systemForms: ContentForms;
  /** Undefined for a template that prints no results. */
  resultForms?: ResultForms;
  /** Whether it has a form of its own for the role, and doesn't just print any role as it comes. */
  knowsDeveloper: boolean;
  knowsResultRole: boolean;
  /** Some templates print the system message only inside a user's message that comes last. */
  keepsSystemAfterAnswer: boolean;
  /** Whether it prints a system message in the middle of a chat, in its place. */
  takesLateSystem: boolean;
  /** Those of "system" and "user" that may follow a result and leave the prompt before it as it was. */
  rolesAfterResult: string[];
  takesTwoSystems: boolean;
  /** Whether a role may speak twice in a row. */
  takesRepeats: boolean;
  /** Whether it takes the system text from a variable named `system`. */
  printsSystemVariable: boolean;
  printsDocuments: boolean;

  /** Undefined for a template that ignores tools. */
  toolCarrier?: Carrier;
  /** Whether it prints any tool's schema whole, as JSON does, for tools in OpenAI's wrapper and for those with none. */
  dumpsSchemas: { wrapped: boolean; unwrapped: boolean };
  /** Whether its instructions for tools already ask for `<tool_call>` tags. */
  teachesCallTags: boolean;

  /** Undefined for a template that prints no calls. */
  callForm?: CallForm;
  /** Only for a template that prints calls. */
  callAlternatives: CallAlternatives;
  takesParallelCalls: boolean;
  /** Whether a call's id changes the prompt. */
  readsIds: boolean;
  /** False for a template that insists on nine letters and digits. */
  takesAnyIds: boolean;
  /** Whether the prompt shows which call a result answers. If not, only their order does. */
  pairsResultsById: boolean;
  /** OpenAI's results have only the call's id, and some templates want the tool's name. */
  readsResultName: boolean;
  /** Whether a result may be an object or a list, which it then prints as JSON or in a syntax of its own. */
  takesDataResult: { object: boolean; list: boolean };
  /** Where the text of a message that also calls can go. */
  preamblePlace?: PreamblePlace;
  /** Whether it prints a message that only speaks and a call in the next as one turn. */
  continuesTurnWithCall: boolean;
  /** Some templates take the text beside a call for reasoning, and drop it once the assistant has answered. */
  keepsPreambleAfterAnswer: boolean;

  /** The field whose text it prints as reasoning in an answer, or else beside a call. */
  reasoningField?: string;
  /** The same, beside a call first. */
  callReasoningField?: string;
  /** Whether it prints reasoning that is a part of the content. */
  printsThinkingPart: boolean;
  /** For a template with no field or part for reasoning: the model's own tags, if it prints what is between them. */
  ownReasoningTags?: [opener: string, closer: string];
  /** The ways in which an assistant's text may hold its reasoning, as a model's raw output does. */
  inlineReasoning: InlineReasoning[];
  /** Some templates print the text beside a call as its reasoning, and refuse to be given both. */
  takesReasoningWithPreamble: boolean;
  /** Whether it prints the reasoning of a message that only speaks, when a call follows in the next. */
  keepsReasoningBeforeCall: boolean;

  turnEnding: TurnEnding;
}

const PROBES: { [Name in keyof Capabilities]-?: (prober: Prober) => Capabilities[Name] } = {
  userForms,
  assistantForms,
  systemForms,
  resultForms,
  knowsDeveloper,
  knowsResultRole,
  keepsSystemAfterAnswer,
  takesLateSystem,
  rolesAfterResult,
  takesTwoSystems,
  takesRepeats,
  printsSystemVariable,
  printsDocuments,
  toolCarrier,
  dumpsSchemas,
  teachesCallTags,
  callForm,
  callAlternatives,
  continuesTurnWithCall,
  takesParallelCalls,
  readsIds,
  takesAnyIds,
  pairsResultsById,
  readsResultName,
  takesDataResult,
  preamblePlace,
  keepsPreambleAfterAnswer,
  reasoningField,
  callReasoningField,
  printsThinkingPart,
  ownReasoningTags,
  inlineReasoning,
  takesReasoningWithPreamble,
  keepsReasoningBeforeCall,
  turnEnding,
};

function lazyRecord(prober: Prober): Capabilities {
  const record = {} as Capabilities;
  for (const [name, probe] of Object.entries<(prober: Prober) => unknown>(PROBES))
    Object.defineProperty(record, name, { enumerable: true, get: () => prober.learn(probe) });
  return record;
}

export const capabilitiesOf = (prober: Prober): Readonly<Capabilities> => prober.learn(lazyRecord);
