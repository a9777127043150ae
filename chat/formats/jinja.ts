// Writes a table as Jinja, in spellings that other engines know too. All that a format prints is decided here.
import { DEFAULT_TOKENS, type Piece, type Table, type Turn, takesLateSystem } from "./table.ts";

type Branch = [condition: string | undefined, ...body: string[]];

const ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "'": "\\'", "\\": "\\\\" };
const TOKEN_VARIABLES = { bos_token: "bos", eos_token: "eos" };
const CONTENT = "message['content']";

/** The one way in which a table's text reaches the template. Jinja would turn a bare CR into a newline. */
function literal(text: string): string {
  const escaped = text.replace(
    /['\\\p{Cc}\p{Cs}\u2028\u2029]/gu,
    (character) => ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return `'${escaped}'`;
}

const termsOf = (pieces: Piece[]): string[] =>
  pieces.map((piece) => (typeof piece === "string" ? literal(piece) : TOKEN_VARIABLES[piece.token]));
const around = ({ start, end }: Turn, content: string): string =>
  [...termsOf(start), content, ...termsOf(end)].join(" + ");
const print = (pieces: Piece[]): string[] => (pieces.length ? [`{{- ${termsOf(pieces).join(" + ")} }}`] : []);
const refuse = (reason: string): string => `{{- raise_exception(${literal(reason)}) }}`;
const indented = (lines: string[]): string[] => lines.map((line) => `    ${line}`);

function choice(...branches: Branch[]): string[] {
  const lines = branches
    .filter((branch) => branch.length > 1)
    .flatMap(([condition, ...body], index) => [
      condition ? `{%- ${index ? "elif" : "if"} ${condition} %}` : "{%- else %}",
      ...indented(body),
    ]);
  return lines.length ? [...lines, "{%- endif %}"] : [];
}

function tokenDefaults({ start, system, user, assistant, separator, generationPrompt }: Table): string[] {
  const turns = [system, user, assistant].flatMap((turn) => (turn ? [...turn.start, ...turn.end] : []));
  const pieces = [...start, ...turns, ...separator, ...generationPrompt];
  return [...new Set(pieces.flatMap((piece) => (typeof piece === "string" ? [] : piece.token)))].map(
    (token) =>
      `{%- set ${TOKEN_VARIABLES[token]} = ${token} if ${token} is string else ${literal(DEFAULT_TOKENS[token])} %}`,
  );
}

function refusals(table: Table): Branch[] {
  const { system, defaultSystem, systemInUser, alternate } = table;
  const isSystem = "message['role'] == 'system'";
  const roles = `${system ? "'system', " : ""}'user', 'assistant'`;
  const rules: [applies: boolean, condition: string, reason: string][] = [
    [!system, isSystem, "This format has no system role. Put that text at the start of the first user message."],
    [true, `message['role'] not in [${roles}]`, `This format has only the roles ${roles.replaceAll("'", "")}`],
    [true, "message['tool_calls'] or message['function_call']", "This format cannot show tool calls"],
    [
      true,
      "message['reasoning_content'] or message['reasoning'] or message['thinking']",
      "This format cannot show reasoning apart from the content",
    ],
    [true, `${CONTENT} is not string`, "This format needs the content of each message as a string"],
    [
      !!system && !takesLateSystem(table),
      `${isSystem} and not loop.first`,
      "In this format only the first message can be a system message",
    ],
    [
      alternate,
      `loop.index0 >= first and (message['role'] == 'user') != ((loop.index0 - first) % 2 == 0)`,
      "In this format the user and the assistant must take turns, and the user starts",
    ],
    [
      systemInUser,
      `${isSystem} and (loop.last or messages[1]['role'] != 'user')`,
      "In this format a user message must follow the system message",
    ],
    [
      systemInUser && defaultSystem !== undefined,
      "loop.first and message['role'] == 'assistant'",
      "In this format a user message must follow the system message, even the default one",
    ],
  ];
  return rules.filter(([applies]) => applies).map(([, condition, reason]) => [condition, refuse(reason)]);
}

/** Prints the default system message, or sets `preamble` to what goes inside the first user message. */
function opening({ system, defaultSystem, systemInUser, separator }: Table): string[] {
  if (!system) return [];
  const fallback = defaultSystem === undefined ? [] : [...system.start, defaultSystem, ...system.end];
  if (!systemInUser) return choice(["not first", ...print(fallback.length ? [...fallback, ...separator] : [])]);
  const given = around(system, "messages[0]['content']");
  return [`{%- set preamble = ${given} if first else ${termsOf(fallback).join(" + ") || "''"} %}`];
}

function turns({ system, user, assistant, separator, systemInUser, trim }: Table): string[] {
  const printed = (turn: Turn, content = CONTENT): string =>
    `{{- ${around(turn, trim ? `${content} | trim` : content)} }}`;
  const branches: Branch[] = [
    ["message['role'] == 'user'", printed(user)],
    [system && !systemInUser ? "message['role'] == 'assistant'" : undefined, printed(assistant)],
  ];
  if (systemInUser) {
    branches.unshift(["message['role'] == 'user' and loop.first", printed(user, `(preamble + ${CONTENT})`)]);
  } else if (system) branches.push([undefined, printed(system)]);
  return [
    `{%- for message in messages${systemInUser ? "[first:]" : ""} %}`,
    ...indented([...choice(["not loop.first", ...print(separator)]), ...choice(...branches)]),
    "{%- endfor %}",
  ];
}

export function jinjaOf(table: Table): string {
  const { start, separator, generationPrompt, alternate, systemInUser, defaultSystem } = table;
  const countsSystem = alternate || systemInUser || defaultSystem !== undefined;
  const lines = [
    ...tokenDefaults(table),
    ...(countsSystem ? ["{%- set first = 1 if messages[0]['role'] == 'system' else 0 %}"] : []),
    ...choice(["tools or documents", refuse("This format cannot show tools or documents")]),
    "{%- for message in messages %}",
    ...indented(choice(...refusals(table))),
    "{%- endfor %}",
    ...print(start),
    ...opening(table),
    ...turns(table),
    ...choice(["add_generation_prompt", ...print([...separator, ...generationPrompt])]),
  ];
  return `${lines.join("\n")}\n`;
}
