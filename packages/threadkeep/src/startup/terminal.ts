/** Shows control characters as text, so that a message cannot move the cursor, retitle the window or reorder a line. */
export function printable(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(
      /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
}

export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printError(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function warn(text: string): void {
  printError(`warning: ${text}`);
}

/** Prints a result: as JSON if asked, else as `describe` words it. */
export function report<Result>(result: Result, json: boolean | undefined, describe: (result: Result) => string): void {
  const text = json ? JSON.stringify(result, null, 2) : describe(result);
  if (text) print(text);
}

export { formatCount as count } from '@threadkeep/util';

export const localTime = (time: number | undefined): string =>
  time === undefined ? '' : new Date(time).toLocaleString('sv').slice(0, 16);

export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map((cell) => printable(cell).replace(/\s+/g, ' ')));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** Reports progress on standard error: in place on a terminal, else a line for each quarter. */
export function progress(what: string, total: number): (done: number) => void {
  let quarter = 0;
  return (done) => {
    const line = `${what} ${done}/${total}`;
    if (process.stderr.isTTY) process.stderr.write(`\r\u001b[K${done < total ? line : ''}`);
    else if (Math.floor((4 * done) / total) > quarter) printError(line);
    quarter = Math.floor((4 * done) / total);
  };
}
