// Runs of tokens with little regard for the grammar: both parsers must accept the same ones, and group them alike.
import { forms } from "./forms.ts";

export const ODD_SYNTAX = forms`
  {{ $operand $infix $operand }} ¦ {{ $operand $infix $operand $infix $operand }} ¦ {{ $operand$postfix$postfix }}
  {{ $prefix$operand$postfix $infix $prefix$operand$postfix }} ¦ {{ $prefix$prefix$operand $infix $operand }}
  {{ $token $token«‖ $token» }} ¦ {{ [$operand $token $operand] }} ¦ {{$token$token}}
  {% if $operand $infix $operand %}x{% else %}y{% endif %} ¦ {% set $target = $operand«‖,‖, 2» %}{{ a }}
  {% for $target in «xs‖[(1, 2)]‖'a', 'b'‖ws if p else xs»«‖,‖ if p‖ recursive» %}{{ a }}{% endfor %}
  {% with $target = $operand«‖,‖ b = 1‖, b = a» %}{{ a }}{% endwith %}
  {% macro g(«a,‖a, a‖a=1, b‖caller‖caller=1‖varargs‖kwargs, a=1‖loop‖self‖*a») %}{{ $operand }}{% endmacro %}{{ g(1) }}
  {{ dict(«a=1,‖a=1, 2‖*[], a=1‖**d, a=1‖*[], *[]‖a=1, *[]‖d, **d‖if=1‖none=1‖,») }}`;

export const SYNTAX_FRAGMENTS: Record<string, string[]> = {
  operand: forms`n ¦ s ¦ xs ¦ p ¦ «0‖1‖2» ¦ «2.5‖'a'‖none‖true‖u‖[]‖(1, 2)‖{}»`,
  prefix: ["", "", "-", "+", "not "],
  infix: forms`$operator ¦ $comparison ¦ «~‖and‖or‖in‖not in‖if‖if p else‖,‖is eq‖is not in»`,
  postfix: [
    "",
    ...forms`|«string‖length‖int‖d(1)‖list» ¦ «[0]‖.0‖[:1]‖[::]‖[0, 1]‖[]‖.a‖()» ¦ «‖ »is «odd‖not none‖string»`,
  ],
  target: forms`a ¦ «a,‖(a)‖(a,)‖a, b‖()‖[a]‖a.b‖a[0]‖true‖none‖1‖loop‖in‖if‖é‖range‖self»`,
  token: forms`
    $operand ¦ $operand ¦ $infix ¦ «(‖)‖[‖]‖{‖}‖:‖.‖|‖=‖;‖!‖not‖else‖is»
    «1.‖.5‖1e‖1e1‖1_‖0_0‖01‖0x‖0b2‖1.e1‖1.5.5‖'‖"a"‖'\x4'‖'\u12'‖'\8'‖é‖_»`,
};
