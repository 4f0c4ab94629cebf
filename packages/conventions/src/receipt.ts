import type { ProxyReceipt } from '@threadkeep/sdk';
import { formatCount } from '@threadkeep/util';

const describeBill = ({ tokens, dollars }: ProxyReceipt['billed']): string =>
  `${dollars === null ? '' : `$${dollars.toFixed(2)}, or `}${formatCount(tokens)} tokens of plain input`;

/** The proxy's receipt, for a person. It says which bill was measured and which is an estimate. */
export function describeReceipt({
  isObserving,
  calls,
  unreportedCalls,
  usage,
  billed,
  estimated,
}: ProxyReceipt): string[] {
  if (calls === 0) return ['No call has been made.'];
  const [kept, plain] = isObserving ? [estimated, billed] : [billed, estimated];
  const saving = plain.tokens > 0 ? Math.round(100 * (1 - kept.tokens / plain.tokens)) : 0;
  const [ours, other] = isObserving ? ['Without', 'With'] : ['With', 'Without'];
  const prompt = usage.input + usage.cacheRead + usage.cacheWrite;
  return [
    `Calls: ${formatCount(calls)}. Tokens in: ${formatCount(prompt)}, of which cached: ${formatCount(usage.cacheRead)}. Tokens out: ${formatCount(usage.output)}.`,
    `${ours} Threadkeep, by the provider’s usage: ${describeBill(billed)}`,
    `${other} Threadkeep, estimated: ${describeBill(estimated)}`,
    `Estimated ${saving < 0 ? 'loss' : 'saving'}, net of summaries, repeated reads and lost cache: ${Math.abs(saving)}%`,
    ...(unreportedCalls > 0
      ? [`Calls that the provider gave no usage for, which are left out: ${unreportedCalls}`]
      : []),
  ];
}
