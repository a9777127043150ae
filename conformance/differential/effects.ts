// What shows the order of evaluation. `bump` writes the namespace `fx` and logs its call there, and `gen` and `next`
// are generators that any operand may read from.
import { filterTables } from "../../runtime/filters/table.ts";
import { findMethod } from "../../runtime/methods/table.ts";
import type { Builtin } from "../../runtime/signature.ts";
import { METHOD_NAMES } from "../../runtime/values/lookup.ts";
import { forms } from "./forms.ts";

const MACROS = `{% macro bump(k='.') %}{% set fx.n = (fx.n + 1) % 4 %}{% set fx.log = fx.log ~ k %}{% endmacro %}`;
const STATE = `{% set fx = namespace(n=0, log='') %}${MACROS}`;

/** Most templates let nothing escape, since the compiler optimizes those most. */
export const EFFECT_SETUPS = [
  `${STATE}$effectBody|{{ fx.log }}`,
  `${STATE}$effectBody|{{ fx.log }}`,
  `${STATE}«{% set alias = fx %}‖{% set h = bump %}‖{{ fx }}»$effectBody|{{ fx.log }}`,
  `${STATE}{% set gen = $generator %}{% set next = «$generator‖gen|select‖gen|map('abs')» %}$effectBody|{{ fx.log }}{{ gen|list }}`,
  `${STATE}{% set gen = $generator %}$sharedReading|{{ gen|list }}`,
  `${STATE}$sharedObject|{{ fx.log }}`,
];

const READS: Record<string, string[]> = {
  int: forms`fx.n ¦ fx.n ¦ fx.n ¦ fx.log|length ¦ gen|first|default(0)`,
  str: forms`fx.log ¦ fx.log ¦ bump('$tag') ¦ bump(k='$tag') ¦ gen|join`,
  bool: forms`fx.n is odd ¦ fx.n < 2 ¦ 2 in gen ¦ 0 <= fx.n <= (bump('$tag') or fx.n) < 3`,
  nums: forms`[fx.n, bump('$tag')|length, fx.n] ¦ «gen‖next»|list`,
  other: forms`fx.«n‖log» ¦ «gen‖next»|first ¦ raise_exception('$tag') if fx.n == 1`,
};

/** The forms of an operand of some kind that writes the state or reads it. */
export function operandsWithEffects(kind: string): string[] {
  const writes = [`bump('$tag') or $${kind}!`, `[$${kind}!, bump('$tag')][0]`];
  return [...writes, ...(READS[kind] ?? [])];
}

/** A call with each two parameters as keywords, in the opposite order to the declared one. */
function reversedCalls(name: string, { params = [], positional, returns }: Builtin): string[] {
  const names = positional ? [] : params.map((param) => (typeof param === "string" ? param : param[0]));
  const call = (late: string, early: string): string =>
    `${name}(${late}=$changing, ${early}=$changing)${returns === "stream" ? "|list" : ""}`;
  return names.flatMap((late, position) => names.slice(0, position).map((early) => call(late, early)));
}

export const EFFECT_STATEMENTS = forms`
  {{ $any }} ¦ {{ [$any, $any] }} ¦ {{ bump('$tag') }} ¦ {% set fx.«n = (fx.n + 1) % 4‖log = fx.log ~ '$tag'» %}
  {{ [«s‖s‖xs‖f‖u»|$reversedFilter] }} ¦ {{ [s.$reversedMethod] }} ¦ {{ $changing ~ $changing ~ $changing }}
  {% macro f(a, b, c=«0‖fx.n‖bump('$tag')») %}{{ [a, b, c] }}{% endmacro %}{{ f($shuffled) }}
  {% macro f(a, b, c=0) %}{{ [a, b, c] }}{% endmacro %}{% set h = f %}{{ «f‖h»($shuffled) }}
  {% macro f(a, b, c=0) %}{{ caller($shuffled) }}{% endmacro %}{% call(a, b, c=fx.n) f($shuffled) %}{{ [a, b, c] }}{% endcall %}
  {{ dict(«b=$changing, a=$changing‖b=$changing, *[[['c', $changing]]]‖b=$changing, **{'a': $changing}») }}
  {% set «a, b‖fx.n, a‖a, fx.n» = $changingCount, $changingCount %}{{ a }}
  {% with a = $changing, b = $changing %}{{ [a, b] }}{% endwith %}
  {% for a in $generator«‖‖ if $changing» %}{{ a }}«‖{{ loop.index }}{{ bump() }}»$loopBody«‖‖{% else %}-»{% endfor %}
  {% for a in «gen‖next‖gen|select» %}{{ a }}«‖{{ gen|first }}»$loopBody{% endfor %}
  {% for a in [1, 2, 'x']|«select('<', 3)‖map('abs')‖reject('odd')» %}{{ a }}«{{ raise_exception(a) }}‖{% break %}‖$loopBody»{% endfor %}`;

export const EFFECT_FRAGMENTS: Record<string, string[]> = {
  tag: [..."pqrwz"],
  changingCount: forms`fx.n ¦ fx.n ¦ (bump('$tag') or «1‖2‖fx.n»)`,
  changing: forms`$changingCount ¦ $changingCount ¦ fx.log ¦ bump('$tag')`,
  shuffled: forms`
    b=$changing, a=$changing ¦ c=$changing, a=$changing, b=$changing ¦ $changing, c=$changing, b=$changing
    $changing, $changing ¦ b=$changing, *[$changing]`,
  reversedFilter: filterTables().flatMap((table) => Object.entries(table).flatMap((entry) => reversedCalls(...entry))),
  reversedMethod: METHOD_NAMES.str.flatMap((name) => reversedCalls(name, findMethod(name))),
  generator: forms`
    [1, 2, 3, 4]|«select‖select('gt', 1)‖reject('eq', fx.n)‖map('abs')‖reverse‖unique»«‖‖|select('lt', 4)‖|map('int')»
    range(5)|«select('odd')‖reject‖map('abs')»`,
  reading: forms`
    {{ gen|«first‖first‖list‖join‖sum‖sort‖select|first‖map('abs')|list‖batch(2)|first‖slice(2)|first‖unique|first‖reverse» }}
    {{ «2‖3» in gen }} ¦ {{ loop.«last‖length‖nextitem‖previtem‖index‖revindex» }} ¦ {% for b in gen %}{{ b }}«‖{% break %}»{% endfor %}`,
  sharedReading: forms`
    {% for a in gen«‖‖|select‖|map('abs')‖ if a > 1‖ if gen|first» %}{{ a }}$reading«‖$reading»{% endfor %}
    {% for a in «[gen][0]‖{'k': gen}.k‖namespace(k=gen).k‖(u or gen)‖gen|default‖cycler(gen).next()» %}{{ a }}$reading{% endfor %}
    {% macro f(c) %}{% for a in c %}{{ a }}$reading{% endfor %}{% endmacro %}{{ f(gen) }}
    {% macro f() %}{{ gen|first }}{% endmacro %}{% for a in gen %}{{ a }}{{ f() }}{% endfor %}
    {% set fx.k = gen %}{% for a in fx.k %}{{ a }}$reading{% endfor %}
    {% for c in [gen, gen]«‖|map('select')» %}{% for a in c %}{{ a }}$reading{% endfor %}{% endfor %}
    {{ [gen, gen, gen]|map('«select‖unique»')|map('first')|«list‖join» }} ¦ {{ [gen, gen]|map('first')|select|list }}
    {% for a in gen %}{{ loop ~ gen|list }}{% endfor %}`,
  sharedObject: forms`
    {{ «fx‖[fx]‖fx.n» ~ $changing ~ «fx‖$changing» }} ¦ {{ [fx, $changing]|string }}
    {% for a in [fx, fx, fx]|«map(attribute='n')‖rejectattr('n')|map(attribute='n')» %}{{ a }}«{{ bump() }}‖{% set fx.n = 1 %}»{% endfor %}
    {% for a in [fx, fx]|rejectattr('n') %}{{ a.n }}{% set a.n = 1 %}{{ a.n }}{% endfor %}
    {% set turn = cycler(1, 2, 3) %}{% for a in [turn, turn]|map(attribute='current') %}{{ a }}{{ turn.next() }}{% endfor %}
    {% set j = joiner() %}{% for a in [j, j]|map(attribute='«used‖sep»') %}{{ a }}{{ j() }}{% endfor %}
    {% set h = «{'get': raise_exception}‖dict(get=raise_exception)» %}{% for a in [1, 'x']|map('abs') %}{{ h.get(a) }}{% endfor %}
    {% set alias = fx %}{{ alias.n }}{{ bump() }}{{ alias.n ~ $changing ~ alias['n'] }}
    {% for a in 'xyz' if not bump(a) %}{{ fx.log ~ loop«‖.last‖.length‖.nextitem» ~ fx.log }}{% endfor %}
    {% set k = '«upper‖get‖items‖append»' %}{{ «{k: bump}‖dict([(k, bump)])‖namespace({k: bump})».«upper‖append»('$tag') }}
    {% set fx.m = none %}{% for a in 'xy' %}{{ fx.m() if fx.m }}{% set ns = namespace(k=a) %}{% macro f() %}{{ ns.k|default }}{% endmacro %}{% set fx.m = f %}{% endfor %}`,
};
