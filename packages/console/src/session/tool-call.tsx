import type { Item, ShownCall } from '@threadkeep/session-methods';
import type { JSX } from 'preact';
import { counted, oneLine } from '../format.js';
import { Text } from '../highlight.js';
import { Badge } from '../parts.js';

interface ToolCallProps {
  /** Either may be on another page, or never have come. */
  call?: ShownCall;
  result?: Item;
  isPicked?: boolean;
  /** For the closed line, in place of the arguments. */
  gist?: string;
}

/** A call and its result, as one line that opens. */
export function ToolCall({ call, result, isPicked, gist }: ToolCallProps): JSX.Element {
  const given = Object.entries(call?.arguments ?? {});
  const opening = call ? given.map(([, value]) => oneLine(value, 120)).join('  ') : oneLine(result?.text ?? '', 120);
  return (
    <details class={`call${isPicked && result ? ' picked' : ''}`} open={isPicked || undefined} tabIndex={-1}>
      <summary>
        <b>{call?.name ?? result?.label}</b>
        <span class="gist">{gist ?? opening}</span>
        {result?.isError && <Badge tone="bad">Failed</Badge>}
        {result && !result.isError && <span class="quiet size">{counted(result.text.split('\n').length, 'line')}</span>}
      </summary>
      <dl>
        {given.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <pre>
                <Text>{value}</Text>
              </pre>
            </dd>
          </div>
        ))}
        {result && (
          <div>
            <dt>Result{result.images > 0 && `, with ${counted(result.images, 'image')}`}</dt>
            <dd>
              <pre>
                <Text>{result.text || 'No output'}</Text>
              </pre>
            </dd>
          </div>
        )}
      </dl>
    </details>
  );
}
