const FENCE = /^\s*(?:```|~~~)/;
const LINK_DEFINITION = /^[\s>*+-]*\[[^\]]+\]:/;
const IMAGE = /!\[[^\]]{0,500}\]\(/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s>|:-]+$/;

const cellsIn = (row: string): number => row.split(/(?<!\\)\|/).filter((cell) => cell.trim()).length;

/** Rendered Markdown leaves out a link's definition, an image's address, and the cells past a table's last column. */
export function renderingHidesText(text: string): boolean {
  let isCode = false;
  let columns = Infinity;
  for (const line of text.split('\n')) {
    if (FENCE.test(line)) isCode = !isCode;
    if (isCode || !line.trim()) columns = Infinity;
    else if (TABLE_RULE.test(line)) columns = cellsIn(line);
    else if (LINK_DEFINITION.test(line) || IMAGE.test(line) || cellsIn(line) > columns) return true;
  }
  return false;
}
