// Statements reuse a few names, so that scopes shadow each other. A name that holds one kind is rebound to that kind.
import { forms } from "./forms.ts";

export const SIMPLE_STATEMENTS = forms`
  {{ $any }} ¦ {{ $any }} ¦ {{ $name }} ¦ {{ $name }} ¦ {{ a }}{{ b }}{{ c }} ¦ {{ «s‖n‖$name is defined» }} ¦ $text ¦ $text
  {% set $name = $any %} ¦ {% set $name = «1‖2‖'x'» %} ¦ {% set $name = $name ~ '+' %} ¦ {% set «s = $str‖n = $int» %}
  {% set «a, b‖(b, c)» = «$any, $any‖[$any, $any]‖b, a‖'xy'» %} ¦ {% print $any«‖, $any» %} ¦ {{ $any, $any }}
  {# «note‖{{ a }}‖{% if‖{# 😀» #} ¦ {% raw %}$text«‖{{ a }}‖{% if %}‖{# #}»$text{% endraw %}`;

export const BLOCK_STATEMENTS = forms`
  {% if $any %}$body{% endif %} ¦ {% if «$bool‖$name‖p»«‖‖:» %}$body{% else %}$body{% endif %}
  {% if $any %}$body{% elif $any %}$body«‖{% elif p %}$body‖{% else %}$body»{% endif %}
  {% for $name in $iterable %}$loopBody{% endfor %} ¦ {% for $name in «xs‖'xyz'‖[1, 2]‖1, 2» %}$loopBody{% endfor %}
  {% for $name in $iterable«‖ if $name‖ if $bool» %}$loopBody{% else %}$closedBody{% endfor %}
  {% for «s in $strs‖n in $range‖d in $records‖a, b in $pairs‖(c, a) in $pairs if a» %}$loopBody{% endfor %}
  {% for a, (b, c) in [(1, 'xy'), ($any, [$any, $any])] %}$loopBody{% endfor %}
  {% for c in [1, [2, [$any]], []]«‖ if c» recursive %}$loopBody{{ loop.depth«‖0» }}$recursion«‖{% else %}-»{% endfor %}
  {% set $name«‖‖ | $textFilter» %}$closedBody{% endset %} ¦ {% filter $textFilter«‖|$textFilter» %}$body{% endfilter %}
  {% with «‖$name = $any‖a = $any, b = a‖a = b, b = a‖s = $str‖(a, b) = (1, c)» %}$body{% endwith %}
  {% generation %}$closedBody{% endgeneration %} ¦ {% block $blockName«‖ scoped» %}$closedBody{% endblock %}
  {% block once %}{{ $name }}{% endblock once %}$body{{ self.once() }}
  {% macro g() %}$closedBody{% endmacro %}«‖$body»{{ g()«‖|trim‖ ~ g()» }}
  {% macro g(a, b=«$any‖a‖c»«‖, c=b») %}$closedBody{% endmacro %}«‖$body»{{ g($arguments) }}
  {% macro g(«‖a‖a, b=1») %}$closedBody{{ varargs }}{{ kwargs }}{% endmacro %}{{ g($arguments«‖, z=$any») }}
  {% macro g(a) %}{{ «varargs‖kwargs‖caller is defined» }}{% endmacro %}{{ g($arguments) }}
  {% macro g(a, b=1) %}«‖{{ varargs }}‖{{ caller() }}»{% endmacro %}{{ g«‖.name‖.arguments‖.catch_varargs‖.caller» }}
  {% macro g(k) %}$closedBody{% if k > 0 %}{{ g(k - 1) }}{% endif %}{{ k }}{% endmacro %}{{ g(2) }}
  {% macro g(«‖a=1») %}$closedBody{{ caller() }}{% endmacro %}{% call g() %}$closedBody{% endcall %}
  {% macro g(c) %}{{ caller($arguments) }}{% endmacro %}{% call(a, b=«2‖c») g($any) %}$closedBody{% endcall %}
  {% macro g(a) %}$closedBody{% endmacro %}{% set h = «g‖[g][0]‖{'k': g}.k» %}$body{{ h($any) }}
  {% set ns = namespace(«k=$any‖‖{'k': 1}») %}$namespaceBody{{ ns«.k‖.k‖['k']‖.j‖» }}
  {% set ns = namespace(k=0) %}{% for a in $iterable if ns.k < 2 %}{% set ns.k = ns.k + 1 %}$loopBody{% endfor %}{{ ns.k }}
  {% set it = $iterator %}{{ it|«first‖list‖join» }}{% for a in it %}$loopBody{% endfor %}{{ it|list }}
  {% set turn = cycler($any, $any) %}{{ turn.next() }}$body{{ turn.«next()‖current‖reset()» }}{{ turn.next() }}
  {% set comma = joiner(«‖$str») %}{% for a in $iterable %}{{ comma() }}$loopBody{% endfor %}
  {% if $bool %}{{ «raise_exception($any)‖a|nope‖a is nope‖u.a‖u()» }}{% endif %}`;

/** Where `loop` is defined. */
export const LOOP_STATEMENTS = forms`
  {{ loop.«index‖index0‖revindex‖revindex0‖first‖last‖length‖depth‖depth0‖previtem‖nextitem» }}
  {{ loop.«index‖revindex‖last‖length‖previtem‖nextitem» }} ¦ {{ loop.«cycle($any, $any)‖changed($name)‖changed(1)» }}
  {{ loop«‖|length‖['index']‖.nope‖ is iterable» }} ¦ {% set outer = loop %}{% for b in 'xy' %}{{ outer.index }}{% endfor %}`;

/** Where no macro, block or `else` stands between the statement and its loop. */
export const JUMP_STATEMENTS = forms`
  {% «break‖continue» %} ¦ {% if «$any‖loop.first‖loop.last‖loop.index == 2» %}{% «break‖continue» %}{% endif %}`;

/** Where `ns` is defined. */
export const NAMESPACE_STATEMENTS = forms`
  {% set ns.«k‖j» = $any %} ¦ {% set ns.k = ns.k ~ $name %} ¦ {{ ns.k }} ¦ {% set ns.k %}$text{% endset %}
  {% set ns.k, a = $any, $any %} ¦ {% set alias = ns %}{% set alias.k = $any %} ¦ {% set ns = namespace(k=ns.k) %}`;

export const SPACES = [" ", "  ", "\n", "\n", "\n  ", " \n", "\t", "\n\n", "\r\n", "\r", "\n\xa0", "\x1c", "\ufeff"];

export const STATEMENT_FRAGMENTS: Record<string, string[]> = {
  text: ["x", "y", "<é😀>", "} %", "`\\'\"", "«x‖»$space«y‖»$space"],
  space: SPACES,
  textFilter: forms`upper ¦ trim ¦ «title‖e‖safe‖tojson» ¦ indent(1, true) ¦ replace('x', $name) ¦ default($any, true)`,
  arguments: forms`$any ¦ $any, $any ¦ $any, b=$any ¦ a=$any ¦ «b=1, a=2‖*[1, 2]‖1, **{'b': 2}‖1, 2, 3‖1, a=2»`,
  recursion: forms`{{ loop(c) if c is iterable and c is not string }}`,
  blockName: [..."abcdefghijklmnopqrstuvwxyz"].map((letter) => `part_${letter}«1‖2‖3‖4»`),
};
