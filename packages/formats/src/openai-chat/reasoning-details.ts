/** One of OpenRouter's `reasoning_details`. */
export type Detail = {
  type?: string;
  index?: number;
  id?: string;
  format?: string;
  text?: string;
  summary?: string;
  signature?: string;
  data?: string;
};

/** The type of a detail that arrives whole. */
export const ENCRYPTED_DETAIL = 'reasoning.encrypted';

/** Text arrives in pieces, and its signature, which covers the whole, comes last. */
export function addDetail(details: Detail[], piece: Detail): void {
  const last = details.at(-1);
  if (
    !last ||
    last.signature ||
    piece.type === ENCRYPTED_DETAIL ||
    last.type !== piece.type ||
    last.index !== piece.index
  ) {
    details.push({ ...piece });
    return;
  }
  if (piece.text) last.text = (last.text ?? '') + piece.text;
  if (piece.summary) last.summary = (last.summary ?? '') + piece.summary;
  if (piece.signature) last.signature = piece.signature;
}
