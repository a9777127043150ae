// Expressions by the kind of value that they give. Generators and methods print their memory address,
// so they only appear where they are consumed or tested.
import { forms } from "./forms.ts";

const str = forms`
  $str + $str ¦ $any ~ $any ¦ $any ~ $any ~ $any ¦ $str * $small ¦ $small * $str ¦ $str[$small] ¦ $strs[$small]
  $str[«$small‖»:«$small‖»] ¦ $str[«$small‖»:«$small‖»:«-1‖2‖-2‖$small»] ¦ $str if $any else $str ¦ $str «or‖and» $str
  $str.«upper‖lower‖title‖capitalize‖swapcase‖casefold»() ¦ $str|«upper‖lower‖title‖capitalize»
  $str.«strip‖lstrip‖rstrip»(«‖‖none‖$needle‖$str») ¦ $str|trim«‖‖($needle)‖(chars=$needle)»
  $str.«center‖ljust‖rjust»($width«‖, '*'‖, '😀'») ¦ $str.zfill($width) ¦ $str|center«‖($width)‖(width=$width)»
  $str.expandtabs(«‖$small‖tabsize=$small») ¦ $str.«removeprefix‖removesuffix»($needle)
  $str.replace($needle, $str«‖, $small») ¦ $any|replace($needle, $any«‖, $small‖, count=$small»)
  $str.join($strs) ¦ $str.join($str) ¦ $iterable|join«‖($str)‖(d=$any)» ¦ $records|join(',', attribute=$field)
  $str.translate({97: 'X', 98: none, 32: 95, 128512: '<>'}) ¦ $str.translate(''.maketrans('ab', 'xy'«‖, ' '»))
  $any|«string‖upper‖lower‖title‖capitalize‖trim» ¦ $str!|reverse ¦ $str|«first‖last‖min‖max»
  $any|«safe‖e‖escape‖forceescape» ¦ $markup ¦ $markup + $str ¦ $str + $markup ¦ $markup.join($list)
  $markup.«upper‖strip‖title»() ¦ $markup.replace($needle, $str) ¦ $markup[$small:] ¦ $markup * $small
  ('<%s %r>'|safe) % ($any, $any) ¦ ('<{} {!r}>'|safe).format($any, $any)
  $str|indent«‖($small)‖($small, $bool)‖('> ', blank=$bool)‖(width=$small, first=$bool, blank=$bool)»
  $str|truncate(«$width‖length=$width»«‖, leeway=0‖, killwords=$bool, leeway=$small‖, end='…', leeway=0»)
  $str|wordwrap(«$width‖3»«‖, false‖, wrapstring='|'‖, break_on_hyphens=false») ¦ $num|filesizeformat«‖(true)»
  $str|urlencode ¦ $dict|urlencode ¦ $pairs|urlencode ¦ $any|«default‖d»($str«‖, true‖, boolean=$bool»)
  $json|tojson ¦ $json|tojson($bool) ¦ $json|tojson(indent=«$small‖none‖'\t'‖true»«‖, sort_keys=$bool»)
  $json|tojson(«ensure_ascii=$bool‖sort_keys=true‖separators=(',', ':')‖separators=[$needle, $needle], indent=1»)
  '%$percentFlags«s‖r‖a»' % ($any,) ¦ '%$percentFlags«d‖i‖x‖X‖o‖u»' % $int ¦ '%$percentFlags«e‖E‖f‖F‖g‖G‖d»' % $num
  '%s and %s%%' % ($any, $any) ¦ '%(a)s %(b)r' % {'a': $any, 'b': $any} ¦ '%c' % «65‖128512‖'é'‖$small» ¦ '%s' % $any
  '%*.*f' % ($small, $small, $num) ¦ '%s-%$percentFlagsd'|format($any, $num) ¦ '%(k)s'|format(k=$any) ¦ $str % $any
  '{:$align$widthSpec«‖.2»«‖s»}'.format($str) ¦ '{:$numberSpec«‖d‖d‖b‖o‖x‖X‖n‖e‖%»}'.format($int)
  '{:$numberSpec«‖‖.0‖.1‖.3‖.12‖.20»«‖e‖E‖f‖F‖g‖G‖%»}'.format($float) ¦ '{:«‖>6‖c‖z.1f»}'.format($any)
  '{} {{}} {!«r‖s‖a»«‖:>8»}'.format($any, $any) ¦ '{1}{0}{k}'.format($any, $any, k=$any) ¦ $str.format($any)
  '{0[a]} {0.b} {1[0]}'.format($dict, $list) ¦ '{:{}}'.format($str, $width) ¦ '{a}'.format_map({'a': $any})
  strftime_now('$timeCode«‖ ‖é»$timeCode') ¦ strftime_now(format='$timeCode')
  'a' "b" ¦ '«\x41‖\101‖\u00e9‖\U0001f600‖\q‖\a\b\f\v\0‖\'‖\\n‖}}‖%}‖#}‖{{‖{% x %}»'`;

const int = forms`
  $int «+‖-‖*» $int ¦ $int «//‖%» $int ¦ $int ** «0‖1‖2‖3‖20» ¦ «-‖+»$int ¦ $int|abs ¦ $bool «+‖-‖*» $int
  $sized|«length‖count» ¦ $str|wordcount ¦ $any|int«‖($int)‖(default=$any)» ¦ $num|int ¦ $str|int(«0, 16‖base=2‖base=0»)
  '«0x1F‖0b11‖0o7‖ 12 ‖1_000‖-7‖+7‖1e2‖3.9‖٣‖z‖010‖nan‖inf»'|int«‖(0, 16)‖(base=0)‖(base=36)» ¦ $int|round«‖($small)»
  $str.«find‖rfind‖count»($needle«‖‖, $small‖, $small, $small») ¦ $str.«index‖rindex»($needle«‖, $small»)
  $list.count($any) ¦ ($list|list + [1]).index(«1‖1.0‖true»«‖, $small») ¦ «0x1f‖0b101‖0o17‖1_000‖0XfF‖00»
  ($int).«real‖imag‖numerator‖denominator‖bit_length()‖bit_count()» ¦ range($small, 9).«start‖stop‖step»`;

const float = forms`
  $num «+‖-‖*» $float ¦ $float «+‖-‖*» $num ¦ $num / $num ¦ $float «//‖%» $num ¦ $num «//‖%» $float ¦ -$float
  ($num|abs) ** «2‖-1‖0.5‖2.0‖-2‖0‖3‖-5‖1.5‖0.1» ¦ $float|abs ¦ $any|float«‖($any)‖(default=1)» ¦ $num|float
  $num|round«‖($small)‖($small, 'ceil')‖($small, 'floor')‖(method='floor')‖(precision=$small)»
  $nums|sum«‖(start=$num)» ¦ $records|sum(«'id'‖attribute='id', start=0.5») ¦ $nums|«min‖max‖first‖last»
  «1_0.5‖1E3‖1e+2‖0.1 + 0.2» ¦ (t[:0] ~ '«nan‖inf‖-inf‖Infinity‖ 1.5 ‖1_0.0‖.5‖5.‖1e400»')|float
  $number $operator $number $operator $number ¦ -$number $operator $number|abs ¦ $number $operator $number ** 2`;

const bool = forms`
  $any «==‖!=» $any ¦ $num $comparison $num ¦ $str $comparison $str ¦ $nums $comparison $nums ¦ $strs $comparison $strs
  $num $comparison $num $comparison $num ¦ not $any ¦ $bool «and‖or» $bool ¦ not $name «and‖or» $name «and‖or» $name
  $needle «in‖not in» $str ¦ $any «in‖not in» $iterable! ¦ $key «in‖not in» $dict ¦ $num in $range
  $any is «‖not »$test ¦ $any is «‖not »$test ¦ $opaque is «‖not »$test ¦ not $opaque
  $num is «odd‖even‖divisibleby 3‖divisibleby($num)‖divisibleby(num=2)» ¦ $any is sameas «none‖true‖false»
  $any is «eq‖ne‖equalto»($any) ¦ $num is «lt‖le‖gt‖ge‖lessthan‖greaterthan»($num) ¦ $any is in($list)
  '«upper‖odd‖nope‖tojson‖==‖items»' is «filter‖test» ¦ $any is «lower‖upper» ¦ ($float).is_integer()
  $str.«startswith‖endswith»(«$needle‖($needle, $str)»«‖‖, $small‖, $small, $small»)
  $str.is«alnum‖alpha‖ascii‖decimal‖digit‖identifier‖lower‖numeric‖printable‖space‖title‖upper»()
  $str[:1].is«alnum‖alpha‖decimal‖digit‖identifier‖lower‖numeric‖printable‖space‖title‖upper»()`;

const strs = forms`
  $str.«split‖rsplit»(«‖$needle‖$needle, $small‖none, $small‖maxsplit=$small‖sep=$needle») ¦ $str|list
  $str.splitlines(«‖true‖keepends=$bool») ¦ $str.«partition‖rpartition»($needle) ¦ $markup.«split()‖partition('a')»
  [$str, $str] ¦ $dict|list ¦ $dict.keys()|list ¦ $strs|sort«‖($bool)‖(case_sensitive=$bool)‖(true, true)»
  $strs|unique«‖(true)‖(case_sensitive=$bool)»|list ¦ $iterable|map('«string‖upper‖trim‖e»')|list
  $strs|map(«'replace', $needle, $str‖'indent', first=true‖'center', $width»)|list
  $records|map(attribute=«'role'‖'of.name'»)|list`;

const nums = forms`
  [$num, $num] ¦ $range|list ¦ $nums|sort«‖(reverse=$bool)» ¦ $nums|map('«abs‖int‖float‖round»')|list
  $nums|«select‖reject»(«'odd'‖'even'‖'>', $num‖'<=', $num‖'lt', $num‖'divisibleby', 2‖'!=', 1»)|list
  $nums|unique|list ¦ $strs|map('length')|list ¦ $nums[$small:]`;

const records = forms`
  $records|sort(«attribute=$field‖attribute='role,id'‖true, attribute='id'‖false, true, 'role'»)
  $records|«selectattr‖rejectattr»(«$field‖'note', 'defined'‖'role', '==', 'user'‖'id', 'in', $nums‖'note', 'none'»)|list
  $records|unique(attribute=$field)|list ¦ $records[::-1]`;

const list = forms`
  $strs ¦ $nums ¦ $records ¦ $pairs|list ¦ [$any, $any«‖,»] ¦ ($any, $any) ¦ ($any,) ¦ () ¦ $iterable|list
  $list|list + $list|list ¦ ($any,) + ($any, $any) ¦ $list * $small ¦ $list[«$small‖»:«$small‖»«‖‖:-1‖:$small»]
  ($list|list).copy() ¦ $nums|batch(2)|sum(start=[]) ¦ $iterator|list
  $records|groupby(«$field‖'role', case_sensitive=true‖attribute='nope', default='x'»)
  $records|groupby('role')|map(attribute='«grouper‖list‖0»')|list`;

const pairs = forms`
  $dict.items() ¦ $dict|items|list ¦ $dict|dictsort«‖(true)‖(reverse=$bool)» ¦ [($str, $any), [$str, $any]]
  {'x': $num, 'y': $num}|dictsort(«by='value'‖false, 'value', true»)`;

const dict = forms`
  {$key: $any«‖,»} ¦ {$key: $any, $key: $any, $key: $any} ¦ dict(a=$any, b=$any) ¦ dict($dict«‖, c=$any»)
  dict($pairs) ¦ dict(**$dict) ¦ $dict.copy() ¦ «$dict‖$dict‖dict».fromkeys($strs«‖, $any») ¦ rs[0] ¦ { }`;

const iterator = forms`
  $iterable|«select‖reject»(«‖'$test'‖'eq', $any‖'in', $list») ¦ $list!|reverse ¦ $dict|items ¦ $range!|reverse
  $records|map(attribute=«$field‖'note'‖'note', default=$any») ¦ $iterable|map('default', $any, true)
  $iterable|«batch‖slice»(«1‖2‖3‖$small»«‖, $any‖, fill_with=$any») ¦ $nums|unique ¦ $pairs|map(attribute=«0‖'1'»)`;

const other = forms`
  none ¦ None ¦ True ¦ False ¦ u ¦ $name ¦ $name ¦ $any if $any ¦ $any if $any else $any ¦ $any «and‖or» $any
  $name if $name else $name if $name else $any ¦ $dict.«a‖b‖nope‖constructor‖length‖__proto__» ¦ $dict[$key]
  $dict.get($key«‖, $any») ¦ $list[$small] ¦ $list.«0‖1» ¦ $any[$key] ¦ $any.«a‖length‖_x‖__class__» ¦ $any|attr('a')
  $iterable|first ¦ $sized|last ¦ $strs|«min‖max»«‖(true)» ¦ $records|«min‖max»(attribute=$field) ¦ $any|default($any)
  $range ¦ $range[«$small‖$small:‖::-1»] ¦ $dict.«keys‖values‖items»() ¦ namespace(«a=$any‖$dict»).a
  cycler($any, $any).«next()‖current‖items‖pos» ¦ joiner($str)() ¦ $any $operator $any ¦ $any $comparison $any
  $any|«abs‖length‖list‖first‖last‖sum‖min‖max‖sort‖round‖dictsort‖join‖indent‖wordcount‖center‖urlencode‖tojson»
  $opaque|«length‖first‖last‖list‖tojson‖int» ¦ $any|«select‖map('string')‖items‖unique‖reverse‖batch(2)‖slice(2)»|list
  $str.«split‖strip‖replace‖find»(*$strs) ¦ $any|default(*[$any], **{'boolean': $any})
  $list.«append(1)‖pop()‖sort()‖reverse()» if $bool ¦ $dict.«update(a=1)‖pop('a')‖setdefault('a')» if $bool`;

/** Kinds that a `$kind` hole stands for, each as often as it is listed. */
export const UNIONS: Record<string, string[]> = {
  any: "str str str int float bool list list dict other other".split(" "),
  json: "str int float bool list list dict dict".split(" "),
  num: ["int", "float"],
  sized: "str list list dict range".split(" "),
  iterable: "list list strs nums str dict range iterator pairs".split(" "),
};

export const EXPRESSIONS: Record<string, string[]> = {
  ...{ str, int, float, bool, strs, nums, records, list, pairs, dict, iterator, other },
  markup: forms`$str|safe ¦ $str|e`,
  range: forms`range($small) ¦ range($small, $width) ¦ range($small, $small, «-1‖2‖-2»)`,
  opaque: forms`
    $iterator ¦ range ¦ raise_exception ¦ namespace() ¦ cycler(1) ¦ joiner()
    $any.«items‖keys‖upper‖index‖append‖pop‖format‖count» ¦ $dict['items'] ¦ $any|attr('«get‖strip»')`,
};

/** Bits of text that are not expressions, or must stay small, and so never get parentheses or another kind. */
export const FRAGMENTS: Record<string, string[]> = {
  small: forms`1 ¦ 0 ¦ 2 ¦ «1‖2‖3» ¦ «0‖1‖4‖7» ¦ «-1‖-1‖-2‖-5» ¦ «1‖2‖-1‖0‖3‖true‖none‖1.0‖'1'‖u»`,
  width: forms`5 ¦ «3‖4‖6‖7‖8» ¦ «9‖12‖20» ¦ $small`,
  number: forms`2 ¦ «1‖3‖7‖0.5‖2.0» ¦ «n‖m‖f»`,
  needle: forms`'a' ¦ '«b‖ab‖l‖o‖A»' ¦ ' ' ¦ '«,‖\n‖-‖<‖&‖😀‖\udc00‖»' ¦ «s‖t»[«:1‖-1:‖1:3»] `,
  key: forms`'a' ¦ '«a‖b‖c‖B‖1‖2‖length»' ¦ «1‖0‖2‖1.0‖1.5‖true‖none‖s‖n‖(1, 2)‖'__proto__'»`,
  field: forms`'role' ¦ 'id' ¦ 'of.name'`,
  name: forms`a ¦ b ¦ c`,
  operator: forms`+ ¦ - ¦ * ¦ / ¦ // ¦ %`,
  comparison: forms`< ¦ <= ¦ > ¦ >= ¦ == ¦ !=`,
  test: forms`
    defined ¦ undefined ¦ none ¦ boolean ¦ true ¦ false ¦ integer ¦ float ¦ number ¦ string ¦ mapping
    iterable ¦ sequence ¦ callable ¦ escaped`,
  percentFlags: forms`«‖‖-‖+‖ ‖0‖#‖+0‖-#‖#0»«‖‖3‖9»«‖‖.0‖.2‖.10‖.»`,
  align: forms`«‖‖<‖>‖^‖*^‖0>‖😀<»`,
  widthSpec: forms`«‖4‖9‖12»`,
  numberSpec: forms`«$align‖$align‖=‖_=»«‖‖+‖-‖ »«‖‖‖#»«‖‖0»$widthSpec«‖‖‖,‖_»`,
  timeCode: [..."YaAbBcCdDeFgGhHIjklmMnpPrRsStTuUVwWxXyzZf%Q"].map((code) => `%«‖‖‖‖‖‖-‖_‖0‖^‖#‖6‖E‖O»${code}`),
};
