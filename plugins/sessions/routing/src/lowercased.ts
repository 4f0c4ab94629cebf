import type { Origin, SessionRow, Storage } from '@threadkeep/sdk';

/**
 * Finds the rows that OpenClaw stored under lowercased keys, without letting ids that differ only in
 * case meet. A row's `exactKey` names the conversation that it belongs to; OpenClaw's rows have none.
 */
export class LowercasedRows {
  /** Rows adopted by this process, which may not be committed yet. */
  readonly #adopted = new Map<string, string>();

  constructor(private readonly storage: () => Storage) {}

  /** The stored key for a conversation that a channel reported. */
  async forOrigin(key: string, from: Origin): Promise<string> {
    const lower = key.toLowerCase();
    if (key !== lower && (await this.storage().get(key))) return key;
    const row = await this.storage().get(lower);
    if (!row) return key;
    const owner = row.exactKey ?? this.#adopted.get(lower);
    if (owner === undefined && mayBelongTo(row, from)) this.#adopted.set(lower, key);
    else if (owner !== key) return key === lower ? `${key}%` : key;
    return lower;
  }

  /** The stored key for one that a person typed. */
  async forTyped(key: string): Promise<string> {
    const lower = key.toLowerCase();
    if (key === lower || (await this.storage().get(key))) return key;
    const row = await this.storage().get(lower);
    return row && (row.exactKey ?? key) === key ? lower : key;
  }
}

/** OpenClaw keeps the reply address in its true case, which can rule a conversation out. */
function mayBelongTo(row: SessionRow, from: Origin): boolean {
  const id = from.group?.id ?? from.senderId;
  const address = typeof row.lastTo === 'string' ? row.lastTo : '';
  return address.includes(id) || !address.toLowerCase().includes(id.toLowerCase());
}
