import type { SessionEvent } from '@threadkeep/sdk';

/** What happened, on this gateway or another. */
export const typeOfEvent = (event: SessionEvent): string => (event.type === 'relayed' ? event.what : event.type);
