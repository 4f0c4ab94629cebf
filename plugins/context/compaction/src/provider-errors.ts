import { type Host, isThreadkeepError } from '@threadkeep/sdk';

/** `eval` meets one bug at every cut, and a gateway at every compaction. */
const shown = new WeakMap<Host, Set<string>>();

/**
 * The lines that say where a provider threw, to end a log message with. Empty for an expected failure, and for a place
 * that was shown before. They stay out of errors' messages, which people in a chat may read.
 */
export function stackToLog(host: Host, error: unknown): string {
  if (!(error instanceof Error) || isThreadkeepError(error)) return '';
  const frames = error.stack?.match(/\n +at .*/g) ?? [];
  const [place] = frames;
  const places = shown.get(host) ?? new Set();
  if (!place || places.has(place)) return '';
  shown.set(host, places.add(place));
  return frames.join('');
}
