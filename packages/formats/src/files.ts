import type { TextContent } from '@threadkeep/sdk';

/**
 * Stands for a file other than an image in a transcript, which holds only text and images.
 * @param names Words that tell it from other files.
 * @param base64 Its data, unless it is only linked.
 */
export function fileNote(names: readonly (string | undefined)[], base64?: string): TextContent {
  const file = base64 === undefined ? {} : { bytes: Math.floor(base64.length * 0.75) };
  return { type: 'text', text: `[File: ${names.filter(Boolean).join(', ')}]`, file };
}

/** A name that tells only the kind of file. Some APIs take no file without one. */
export const plainFileName = (name: unknown): string => `file${/\.\w{1,5}$/.exec(String(name))?.[0] ?? ''}`;
