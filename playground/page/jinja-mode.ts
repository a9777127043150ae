// CodeMirror's own Jinja modes lose their way at `{{-`, at slices or at `#`, all of which chat templates are full of.
import { StreamLanguage } from "@codemirror/language";

type Place = "text" | "comment" | "tag" | "'" | '"';
type Rule = [pattern: RegExp, style: string | null, next?: Place];

const KEYWORD =
  /^(?:(?:end)?(?:if|for|set|macro|call|filter|with|raw|generation)|elif|else|break|continue|in|is|not|and|or)\b/;

/** The first rule that matches wins, and each place's last rule matches any character. */
const RULES: Record<Place, Rule[]> = {
  text: [
    [/^\{#/, "comment", "comment"],
    [/^\{[{%][-+]?/, "punctuation", "tag"],
    [/^.[^{]*/s, null],
  ],
  comment: [
    [/^#\}/, "comment", "text"],
    [/^.[^#]*/s, "comment"],
  ],
  tag: [
    [/^[-+]?[%}]\}(?!\})/, "punctuation", "text"],
    [/^'/, "string", "'"],
    [/^"/, "string", '"'],
    [KEYWORD, "keyword"],
    [/^(?:[Tt]rue|[Ff]alse|[Nn]one)\b/, "atom"],
    [/^\d[\d_.]*/, "number"],
    [/^\.\w+/, "propertyName"],
    [/^(?:\w+|.)/s, null],
  ],
  "'": [
    [/^'/, "string", "tag"],
    [/^\\?.[^'\\]*/s, "string"],
  ],
  '"': [
    [/^"/, "string", "tag"],
    [/^\\?.[^"\\]*/s, "string"],
  ],
};

export const jinja = StreamLanguage.define<{ place: Place }>({
  startState: () => ({ place: "text" }),
  token(stream, state) {
    const [, style, next] = RULES[state.place].find(([pattern]) => stream.match(pattern)) as Rule;
    state.place = next ?? state.place;
    return style;
  },
});
