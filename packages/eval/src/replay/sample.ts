import type { Message } from '@threadkeep/sdk';
import type { Conversation } from '../files/read.js';
import { agentSays, completed, toBranch, userSays } from '../messages.js';
import { bankLines, invoiceLog, orders, testRun } from './sample-data.js';

type ToolUse = [name: string, args: Record<string, unknown>, output: string];
/** What the user said, each round of tool calls, and the answer. */
type Exchange = [request: string, ...rounds: ToolUse[][], answer: string];

const TOTALS = `export function lineTotal(line) {
  return round(line.quantity * line.unitPrice * (1 + line.taxRate));
}

export function invoiceTotal(invoice) {
  const net = invoice.lines.reduce((sum, line) => sum + line.quantity * line.unitPrice, 0);
  return round(net * (1 + invoice.taxRate));
}`;

/** An invented week in the back office of a wholesale bakery. */
const conversation = (): Exchange[] => [
  [
    "Some of last night's invoices never went out. Find out why and get them sent before the books close on 2026-11-30. Never email a customer without showing me the text first.",
    [['exec', { command: 'cat logs/invoices-2026-11-02.log' }, invoiceLog(2, 110, true)]],
    'Seven invoices were held back, starting with INV-7305. Each total is one cent away from the sum of its lines. I will look at how totals are worked out.',
  ],
  [
    'Go ahead. The code is in the billing folder.',
    [
      ['read', { path: 'billing/totals.js' }, TOTALS],
      ['read', { path: 'data/orders-october.csv' }, orders(0, 130)],
    ],
    'The problem is in billing/totals.js: each line is rounded after tax, but the total is taxed and rounded once. With enough lines the two drift apart by a cent.',
  ],
  [
    'Which way is right? Our accountant, Ingrid, said something about this in ticket ACC-4471.',
    [
      [
        'exec',
        { command: 'tickets show ACC-4471' },
        'ACC-4471: Tax is worked out once per rate on the net total, never per line. Lines show net amounts only.',
      ],
    ],
    'Ingrid wants tax once per rate, on the net total. So the total is right and the lines are wrong. We will use net amounts on the lines.',
  ],
  [
    "Do that. Keep amounts in whole cents from now on, and don't touch invoices that have already been sent.",
    [
      [
        'write',
        { path: 'billing/totals.js', content: 'export const lineCents = (line) => line.quantity * line.unitCents;\n' },
        'Wrote billing/totals.js.',
      ],
    ],
    [
      [
        'exec',
        { command: 'npm test' },
        testRun(150, 'not ok 151 - credit notes: expected -1240, got -1239\n# 150 passed, 1 failed'),
      ],
    ],
    [
      [
        'write',
        {
          path: 'billing/credit-notes.js',
          content: 'export const roundCents = (x) => Math.sign(x) * Math.round(Math.abs(x));\n',
        },
        'Wrote billing/credit-notes.js.',
      ],
    ],
    [['exec', { command: 'npm test' }, testRun(151)]],
    'Amounts are now whole cents. One test caught negative amounts rounding the wrong way on credit notes; that has been fixed in billing/credit-notes.js, and all 151 tests pass.',
  ],
  [
    'Dry-run it on October and tell me if any total moves.',
    [['read', { path: 'data/orders-october.csv', offset: 131 }, orders(130, 150)]],
    [['exec', { command: 'node billing/run.js --dry-run --month 2026-10' }, invoiceLog(3, 120, false)]],
    'No total moves. All 120 October invoices come out the same, and none is held back.',
  ],
  [
    'Good. Unrelated: the flour delivery moves to Thursdays at 05:30, remember that for the rota.',
    'Noted: flour arrives on Thursdays at 05:30.',
  ],
  [
    'Now draft the note for the seven customers.',
    'Here is the draft:\n\n"Your invoice from 2 November was delayed by a rounding fault on our side. It is attached, the amount is unchanged, and the 14 days to pay start today."\n\nI am waiting for your word before sending.',
  ],
  [
    'Make it 21 days for Mill Street School, they only pay once a month. Otherwise fine, send them.',
    [['exec', { command: 'node billing/send.js --held --terms "Mill Street School=21"' }, invoiceLog(4, 7, false)]],
    'All seven have been sent. Mill Street School has 21 days; the others have 14.',
  ],
  [
    'The bank file came in. Who still owes us?',
    [
      ['read', { path: 'data/bank-2026-11.csv' }, bankLines(60)],
      ['exec', { command: 'node billing/list.js --open' }, invoiceLog(5, 50, false)],
    ],
    'Three are overdue: Osteria Verde (INV-7612, €418.20), Harbour Deli (INV-7640, €96.75) and Northgate Hotel (INV-7655, €1,204.00).',
  ],
  [
    'Northgate says they paid. Check again, they sometimes leave out the reference.',
    [
      [
        'exec',
        { command: 'grep -i northgate data/bank-*.csv' },
        `${bankLines(90)}\n2026-11-18;NORTHGATE HOTEL;;1204.00 EUR`,
      ],
    ],
    'They did: €1,204.00 arrived on 2026-11-18 with no reference. INV-7655 has been marked as paid.',
  ],
  [
    'Can the matching handle that by itself? Only when the amount is unique, I never want it to guess.',
    [
      [
        'write',
        {
          path: 'billing/match.js',
          content: 'export const match = (payment, open) => onlyOne(open.filter((i) => i.cents === payment.cents));\n',
        },
        'Wrote billing/match.js.',
      ],
    ],
    [['exec', { command: 'npm test' }, testRun(158)]],
    [['exec', { command: 'node billing/match.js data/bank-2026-11.csv' }, bankLines(130)]],
    'Yes. We will use the amount only when exactly one open invoice has it; anything else goes on a list for you. It is in billing/match.js, with seven new tests.',
  ],
  [
    'How did the nightly runs go this week?',
    [6, 7, 8].map(
      (day): ToolUse => ['exec', { command: `cat logs/invoices-2026-11-0${day}.log` }, invoiceLog(day, 120, false)],
    ),
    'Three clean nights: 360 invoices, none held back.',
  ],
  [
    'Ingrid wants November as a CSV, semicolons, one row per order.',
    [
      [
        'exec',
        { command: 'node billing/export.js --month 2026-11 --separator ";"' },
        orders(300, 190).replaceAll(',', ';'),
      ],
    ],
    [['write', { path: 'exports/2026-11.csv', content: '(190 rows)' }, 'Wrote exports/2026-11.csv.']],
    'The export is in exports/2026-11.csv, with 190 orders. It has not been sent to her yet.',
  ],
  [
    'Tag what we changed and deploy it.',
    [['exec', { command: 'npm test' }, testRun(158)]],
    [
      [
        'exec',
        { command: 'git tag v2.4.1 && ./deploy.sh' },
        'Deployed 9f3c2ab as v2.4.1 to https://billing.bakery.example',
      ],
    ],
    'Version v2.4.1 (9f3c2ab) has been deployed to https://billing.bakery.example.',
  ],
  [
    'What is left before we close the books?',
    'Still open: reminders for INV-7612 and INV-7640, which I will show you first, and sending exports/2026-11.csv to Ingrid. The books close on 2026-11-30.',
  ],
];

function toolRound(round: ToolUse[], prefix: string): Message[] {
  const calls = round.map(([name, args], index) => ({
    type: 'toolCall' as const,
    id: `${prefix}_${index}`,
    name,
    arguments: args,
  }));
  const results = round.map(([toolName, , content], index) => ({
    role: 'toolResult' as const,
    toolCallId: `${prefix}_${index}`,
    toolName,
    content,
    isError: content.includes('\nnot ok '),
  }));
  return [{ role: 'assistant' as const, content: calls }, ...results].map(completed);
}

/** What `replay` plays when given no file. */
export function sampleConversation(): Conversation {
  const messages = conversation().flatMap(([text, ...rest], turn) => [
    userSays(text),
    ...rest.flatMap((part, round) =>
      typeof part === 'string' ? agentSays(part) : toolRound(part, `call_${turn}_${round}`),
    ),
  ]);
  return { name: 'the bundled sample', branch: toBranch(messages) };
}
