// Turns that lack the header which the same role has in an ordinary chat.

import { capabilitiesOf } from "../../../chat/probe/capabilities.ts";
import { markersIn, sharedStart, splitAtMarkers } from "../../../chat/probe/markers.ts";
import { bodiesOf, type Expression, type Statement } from "../../../compiler/syntax/ast.ts";
import type { Request } from "../../../runtime/chat/request.ts";
import { requestOf, type Turn, type Turns, textBetween } from "../chats.ts";
import type { Diagnostic } from "../finding.ts";
import type { Subject } from "../subject.ts";

/** The marker or word by which a role's header is known, and a chat whose last turn has it. */
interface Header {
  sign: string;
  chat: Turn[];
}

/** A chat whose last turn should have the header. */
interface Case {
  what: string;
  chat: (Turn | undefined)[];
  /** Whether the turn may go on from the one before it, as long as that isn't ended. */
  mayContinue?: boolean;
  /** Whether this is the usual place for a turn of its kind. */
  isUsual?: boolean;
}

const PROMPTED = { add_generation_prompt: true };
const NAMES_ASSISTANT = /^\W*(?:\w+_)?(?:assistant|model|chatbot|bot)(?:_\w+)?\W*$/i;
const NAMES_USER = /^\W*(?:\w+_)?(?:user|human|INST)(?:_\w+)?\W*$/i;

const signsIn = (text = ""): string[] =>
  splitAtMarkers(text).flatMap((piece, place) => (place % 2 ? piece : (piece.match(/\p{L}+/gu) ?? [])));

/** The test of the innermost `if` around an offset, unless that branch also prints a message. */
function guardOf({ outline, words }: Subject, at: number): Expression | undefined {
  let [statements, guard]: [Statement[], Expression | undefined] = [outline.statements, undefined];
  for (;;) {
    const node = statements.findLast((one) => one.at <= at);
    const body = node && bodiesOf(node).findLast(([first]) => first?.at <= at);
    if (!body) break;
    guard = node.kind === "if" ? node.branches.find((branch) => branch.body === body)?.test : undefined;
    statements = body;
  }
  const last = statements.at(-1);
  if (!guard || !last || statements.some((one) => bodiesOf(one).length)) return undefined;
  const [start, end] = [guard.end, "value" in last ? last.value.end : last.at];
  return words.some(({ text, at }) => text === "content" && start < at && at < end) ? undefined : guard;
}

class HeaderTrial {
  /** The token that ends a turn. */
  readonly #ending: string | undefined;

  constructor(private readonly subject: Subject) {
    this.#ending = capabilitiesOf(subject.prober).turnEnding.marker || undefined;
  }

  /** What the template prints between a chat's last two turns. */
  before(chat: Turn[]): string | undefined {
    return textBetween(this.subject.prompt(requestOf(this.subject, chat)), chat.at(-2), chat.at(-1));
  }

  after(chat: Turn[], rest?: Partial<Request>): string | undefined {
    return textBetween(this.subject.prompt(requestOf(this.subject, chat, rest)), chat.at(-1));
  }

  /** The signs that a chat's last turn adds before its word, less the end of the turn before. */
  opening(chat: Turn[]): string[] {
    const [closing = "", whole = ""] = [this.after(chat.slice(0, -1)), this.before(chat)];
    return signsIn(this.sinceEnding(whole.slice(sharedStart(closing, whole))));
  }

  sinceEnding(text: string): string {
    return this.#ending ? (text.split(this.#ending).at(-1) as string) : text;
  }

  #lacks(sign: string, { chat, mayContinue }: Case): boolean {
    const gap = chat.every((turn) => turn) ? this.before(chat as Turn[]) : undefined;
    if (gap === undefined || (mayContinue && gap === this.sinceEnding(gap))) return false;
    // Before a first turn there may be whole turns of the template's own.
    return !(chat.length > 1 || sign === this.#ending ? gap : this.sinceEnding(gap)).includes(sign);
  }

  say(at: number | undefined, message: string, request: Request, shows: (prompt: string) => boolean): Diagnostic {
    const { subject } = this;
    const proof = subject.smallest(request, (one) => shows(subject.prompt(one)));
    return { at: at ?? 0, severity: "warning", rule: "missing-header", message, request: proof };
  }

  /** What decides whether the header is printed, or else what prints a turn of a kind that never has one. */
  #placeOf({ sign, chat }: Header, found: Case): number | undefined {
    const { subject } = this;
    const printer = (turns: Turn[], text?: string): number | undefined => {
      const { word } = turns.at(-1) as Turn;
      return subject.printerOf(requestOf(subject, turns), text ?? word, word);
    };
    if (found.isUsual) return printer(found.chat as Turn[], this.opening(found.chat as Turn[])[0]);
    const at = printer(chat, sign);
    return at === undefined ? undefined : (guardOf(subject, at)?.start ?? at);
  }

  /** Only the first case that fails is reported, since the others mostly have the same cause. */
  firstFault(header: Header, cases: Case[]): Diagnostic | undefined {
    const found = cases.find((one) => this.#lacks(header.sign, one));
    if (!found) return undefined;
    const chat = found.chat as Turn[];
    const shows = (prompt: string): boolean => {
      const gap = textBetween(prompt, chat.at(-2), chat.at(-1));
      return gap !== undefined && !this.sinceEnding(gap).includes(header.sign);
    };
    const message = `${found.what} has no header: it lacks the ${JSON.stringify(header.sign)} that starts others`;
    return this.say(this.#placeOf(header, found), message, requestOf(this.subject, chat), shows);
  }
}

function assistantFault(trial: HeaderTrial, subject: Subject, turns: Turns): Diagnostic | undefined {
  const { questions, answers, calls, results } = turns;
  const [[question], [answer], [call], [result]] = [questions, answers, calls, results];
  const chat = [question, answer];
  const prompted = signsIn(trial.after([question], PROMPTED));
  // A format such as `[INST]…[/INST]` has no header for the assistant.
  const sign =
    signsIn(trial.before(chat)).find((one) => NAMES_ASSISTANT.test(one)) ??
    trial.opening(chat).find((one) => markersIn(one).length && prompted.includes(one) && !/think/i.test(one));
  if (!sign) return undefined;
  const round = [question, call, result];
  // Some formats go on with the assistant's turn after a result. Then the generation prompt has no header either.
  const mayContinue = !(result && trial.after(round, PROMPTED)?.includes(sign));
  const fault = trial.firstFault({ sign, chat }, [
    { what: "An assistant's turn that calls a tool", chat: [question, call], isUsual: true },
    { what: "An answer after a tool's result", chat: [...round, answer], mayContinue },
    { what: "A call after a tool's result", chat: [...round, calls[1]], mayContinue },
    { what: "A second assistant's turn in a row", chat: [...chat, answers[1]], mayContinue: true },
    { what: "A call after an answer", chat: [...chat, call], mayContinue: true },
    { what: "An answer after a call", chat: [question, call, answer], mayContinue: true },
    { what: "An assistant's turn that starts the chat", chat: [answer] },
  ]);
  if (fault || !result || !mayContinue || !trial.before([...round, answer])?.includes(sign)) return fault;
  const lacksSign = (prompt: string): boolean => textBetween(prompt, result)?.includes(sign) === false;
  const request = requestOf(subject, round, PROMPTED);
  if (!prompted.includes(sign) || !lacksSign(subject.prompt(request))) return undefined;
  const message = `After a tool's result, the generation prompt lacks the ${JSON.stringify(sign)} that starts the answer`;
  const at = subject.words.findLast(({ text }) => text === "add_generation_prompt")?.at;
  const diagnostic = trial.say(at, message, request, lacksSign);
  return { ...diagnostic, request: { ...(diagnostic.request as Request), ...PROMPTED } };
}

function userFault(trial: HeaderTrial, { questions, answers, calls, results }: Turns): Diagnostic | undefined {
  const [question, followUp] = questions;
  const chat = [question, answers[0], followUp];
  const sign = signsIn(trial.before(chat)).find((one) => NAMES_USER.test(one));
  if (!sign) return undefined;
  const round = [question, calls[0], results[0]];
  const isResultOfUser = !!results[0] && !!trial.before(round)?.includes(sign);
  return trial.firstFault({ sign, chat }, [
    { what: "A second user's turn in a row", chat: [question, followUp], mayContinue: true },
    { what: "A user's turn after a tool's result", chat: [...round, followUp], mayContinue: isResultOfUser },
    { what: "A user's turn after a call", chat: [question, calls[0], followUp] },
  ]);
}

function resultFault(trial: HeaderTrial, { questions, answers, calls, results }: Turns): Diagnostic | undefined {
  const [[question], [answer], [call], [result]] = [questions, answers, calls, results];
  if (!result) return undefined;
  const round = [question, call, result];
  const turn = [question, answer];
  const [ofAssistant] = trial.opening(turn);
  // Where the user's and the assistant's turns start with one marker, so does any turn that follows an ended one.
  const isShared = markersIn(ofAssistant ?? "").length && ofAssistant === trial.opening([...turn, questions[1]])[0];
  const usual = [{ what: "A tool's result", chat: round, mayContinue: true, isUsual: true }];
  const fault = isShared ? trial.firstFault({ sign: ofAssistant, chat: turn }, usual) : undefined;
  const [sign] = trial.opening(round);
  if (fault || !sign || !markersIn(sign).length) return fault;
  return trial.firstFault({ sign, chat: round }, [
    { what: "The result of a later call", chat: [...round, calls[1], results[1]] },
    { what: "A second result in a row", chat: [...round, results[1]], mayContinue: true },
    { what: "A result that starts the chat", chat: [result] },
  ]);
}

export function headerDiagnostics(subject: Subject, turns: Turns): Diagnostic[] {
  const trial = new HeaderTrial(subject);
  return [assistantFault(trial, subject, turns), userFault(trial, turns), resultFault(trial, turns)].filter(
    (fault) => fault !== undefined,
  );
}
