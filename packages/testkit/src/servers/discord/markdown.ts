type Rule = [pattern: RegExp, show: (match: RegExpExecArray) => string];

const literal = (match: RegExpExecArray): string => match[1] ?? '';
const nested = (match: RegExpExecArray): string => shownText(match[1] ?? '', false);

const LINE_STARTS = /^(?:>>> |> )?(?:#{1,3} |-# )?/;
const LIST_NUMBER = /^ *\d+\. /;

/** The first that matches applies. */
const RULES: Rule[] = [
  [/^\\([^\dA-Za-z\s])/, literal],
  [/^```(?:[\w+#.-]+\n)?\n*([^]+?)\n*```/, literal],
  [/^(`+)([^]*?[^`])\1(?!`)/, (match) => match[2] ?? ''],
  [/^<(https?:\/\/[^\s>]+)>/, literal],
  [/^(https?:\/\/[^\s<]+[^\s<.,:;"')\]])/, literal],
  [/^\[((?:\\[^]|`[^`]*`|[^\\[\]])+)\]\((?:<https?:[^\s>]+>|https?:[^\s)]+)\)/, nested],
  [/^<(?:@[!&]?|#|a?:\w+:|t:)\d+(?::\w)?>/, () => '\ufffc'],
  [/^\|\|[^]+?\|\|/, () => ''],
  [/^\*\*((?:\\[^]|[^\\])+?)\*\*(?!\*)/, nested],
  [/^__((?:\\[^]|[^\\])+?)__(?!_)/, nested],
  [/^~~((?:\\[^]|[^\\])+?)~~/, nested],
  [/^\*(?=\S)((?:\\[^]|[^\\*])+?)(?<!\s)\*(?!\*)/, nested],
  [/^_((?:\\[^]|[^\\_])+?)_(?!\w)/, nested],
];

/** What a client shows of a message. It models the documented Markdown; Discord's own parser is not public. */
export function shownText(content: string, startsLine = true): string {
  let shown = '';
  let rest = content;
  for (let isLineStart = startsLine; rest; ) {
    // A client counts the items of a list itself.
    if (isLineStart) rest = rest.replace(LINE_STARTS, '').replace(LIST_NUMBER, '\ufffc ');
    const [pattern, show] = RULES.find(([each]) => each.test(rest)) ?? [/^([^]?)/, literal];
    const match = pattern.exec(rest) as RegExpExecArray;
    shown += show(match);
    rest = rest.slice(match[0].length);
    isLineStart = match[0] === '\n';
  }
  return shown;
}
