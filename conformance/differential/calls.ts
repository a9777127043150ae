// Every filter, test and method in the runtime's tables, on values and arguments of any kind, suitable or not.
import { filterTables } from "../../runtime/filters/table.ts";
import { TESTS } from "../../runtime/tests.ts";
import { METHOD_NAMES } from "../../runtime/values/lookup.ts";
import { forms } from "./forms.ts";

const FILTERS = filterTables().flatMap((table) => Object.entries(table));

export const BLIND_CALLS = forms`
  {{ [$subject|$eagerFilter$blindArguments] }} ¦ {{ [$subject|$eagerFilter$blindArguments] }}
  {{ $subject|$lazyFilter$blindArguments|list }} ¦ {{ $subject is $anyTest$blindArguments }}
  {{ [«s‖(s|safe)».$textMethod$blindArguments] }} ¦ {{ [$subject.$otherMethod$blindArguments] }}`;

export const CALL_FRAGMENTS: Record<string, string[]> = {
  eagerFilter: FILTERS.filter(([, { returns }]) => returns !== "stream").map(([name]) => name),
  lazyFilter: FILTERS.filter(([, { returns }]) => returns === "stream").map(([name]) => name),
  anyTest: Object.keys(TESTS).filter((name) => /^\w+$/.test(name) && name !== "sameas"),
  textMethod: METHOD_NAMES.str.filter((name) => name !== "encode"),
  otherMethod: Object.entries(METHOD_NAMES).flatMap(([type, names]) => (type === "str" ? [] : names)),
  subject: forms`s ¦ «s‖ws‖xs‖vs‖d‖rs» ¦ «n‖f‖p‖v‖u‖none» ¦ «(s|safe)‖(s, t)‖range(3)‖d.items()‖d.keys()»`,
  // Small numbers only: any of them may be taken as a count.
  blindArgument: forms`$small ¦ $small ¦ $needle ¦ «t‖p‖none‖u‖1.5‖ws‖d‖[]‖('a', 'b')‖'<'|safe‖'id'»`,
  blindArguments: forms`() ¦ () ¦ ($blindArgument) ¦ ($blindArgument) ¦ ($blindArgument, $blindArgument«‖, $blindArgument»)`,
};
