/** The bulky tool output of the sample conversation: invented rows, the same on every run. */

const pick = <Item>(items: readonly Item[], index: number): Item =>
  items[(index * 7 + (index >> 2)) % items.length] as Item;
const rows = (total: number, row: (index: number) => string): string =>
  Array.from({ length: total }, (_, index) => row(index)).join('\n');
const two = (value: number): string => String(value).padStart(2, '0');

const SHOPS = [
  'Harbour Deli',
  'Café Lindqvist',
  'The Corner Larder',
  'Pho Bà Năm',
  'Mill Street School',
  'Osteria Verde',
  'Northgate Hotel',
];
const BREADS = ['rye loaf', 'sourdough', 'baguette', 'cardamom bun', 'seeded roll', 'brioche'];

export const orders = (from: number, total: number): string =>
  `order,shop,item,quantity,unit_price,delivery\n${rows(total, (index) => {
    const n = from + index;
    return `ORD-${20400 + n},${pick(SHOPS, n)},${pick(BREADS, n)},${6 + ((n * 13) % 54)},${(1.2 + ((n * 37) % 380) / 100).toFixed(2)},2026-10-${two(1 + (n % 28))}`;
  })}`;

export const invoiceLog = (day: number, total: number, failing: boolean): string =>
  rows(total, (index) => {
    const time = `2026-11-${two(day)}T02:${two(Math.floor(index / 6))}:${two((index * 10) % 60)}Z`;
    const invoice = `INV-${7100 + day * 100 + index}`;
    return failing && index % 17 === 5
      ? `${time} ERROR ${invoice} total differs from the sum of its lines by 0.01; held back`
      : `${time} INFO  ${invoice} for ${pick(SHOPS, index)}: ${3 + (index % 9)} lines, rendered and queued`;
  });

export const testRun = (total: number, failure?: string): string =>
  `${rows(total, (index) => `ok ${index + 1} - ${pick(['totals', 'tax', 'credit notes', 'export'], index)}: ${pick(BREADS, index)} for ${pick(SHOPS, index + 3)}`)}\n${failure ?? `# ${total} passed`}`;

export const bankLines = (total: number): string =>
  rows(
    total,
    (index) =>
      `2026-11-${two(1 + (index % 20))};${pick(SHOPS, index).toUpperCase()};INV-${7200 + index * 3};${(40 + ((index * 911) % 60000) / 100).toFixed(2)} EUR`,
  );
