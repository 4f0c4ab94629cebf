import type { HandleOptions, Host, TurnEvent } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';

const DETAIL_CHARS = 300;

/** The `step` event of `message.send`. A `detail` is an excerpt of the arguments or of the result. */
export type Step =
  | { type: 'stored' | 'reasoning' }
  | { type: 'toolCall'; id: string; name: string; detail: string }
  | { type: 'toolResult'; id: string; name: string; detail: string; isError: boolean };

/** Options for `handle` that tell of what a turn does besides delivering text. */
export function followSteps(host: Host, tell: (step: Step) => void): Pick<HandleOptions, 'onStored' | 'onEvent'> {
  const brief = (text: string): string => excerpt(host.redact(text), DETAIL_CHARS);
  function onEvent(event: TurnEvent): void {
    if (event.type === 'reasoning') tell({ type: 'reasoning' });
    if (event.type === 'toolCall') {
      const { type, id, name } = event;
      tell({ type, id, name, detail: brief(JSON.stringify(event.arguments)) });
    }
    if (event.type === 'toolResult') {
      const { type, id, name, isError, content } = event;
      const text = content.map((block) => (block.type === 'text' ? block.text : `[${block.type}]`)).join(' ');
      tell({ type, id, name, isError, detail: brief(text) });
    }
  }
  return { onStored: () => tell({ type: 'stored' }), onEvent };
}
