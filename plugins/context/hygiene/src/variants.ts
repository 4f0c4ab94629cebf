import type { Message } from '@threadkeep/sdk';
import { noteChanged } from '@threadkeep/transcript';
import { memoized } from '@threadkeep/util';

const variantsOf = memoized<Message, Map<string, unknown>>(() => new Map());

/** What `make` derives from a message, made once. Token counts are cached by identity, so a repair must give the same object each time. */
export function variant<Result>(message: Message, name: string, make: () => Result): Result {
  const made = variantsOf(message);
  if (!made.has(name)) made.set(name, make());
  return made.get(name) as Result;
}

/** A variant that stands for the message. A caller's own form of it is then changed only where the two differ. */
export function mended<Result extends Message | undefined>(message: Message, name: string, make: () => Result): Result {
  return variant(message, name, () => {
    const changed = make();
    if (changed && changed !== message) noteChanged(changed, message);
    return changed;
  });
}
