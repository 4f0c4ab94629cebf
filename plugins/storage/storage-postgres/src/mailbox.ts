import { createCipheriv, createDecipheriv, createECDH, createHash, randomBytes } from 'node:crypto';
import type { Database } from './database.js';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const RENEW_MS = 60_000;
/** A gateway that was killed cannot be told from one that is cut off, so mail for a silent one has to end some time. */
const SENT_FOR = { ordinary: '1 hour', important: '30 days' };

export const IS_GIVEN_UP: string = `seen_at < now() - interval '${SENT_FOR.important}'`;

const REGISTER = `WITH expired AS (
    DELETE FROM $schema.listeners WHERE ${IS_GIVEN_UP} AND public_key <> $self),
  unclaimed AS (DELETE FROM $schema.events WHERE recipient NOT IN (SELECT public_key FROM $schema.listeners))
  INSERT INTO $schema.listeners VALUES ($self, now()) ON CONFLICT (public_key) DO UPDATE SET seen_at = now()`;

const UNREGISTER = `WITH unread AS (DELETE FROM $schema.events WHERE recipient = $self)
  DELETE FROM $schema.listeners WHERE public_key = $self`;

const RECIPIENTS = `SELECT public_key FROM $schema.listeners WHERE public_key <> $self AND seen_at > now() - $silence::interval`;

const SEND = `INSERT INTO $schema.events (sender, recipient, sealed) SELECT $self, * FROM unnest($recipients::text[], $sealed::bytea[])`;

/** Mail is deleted by the read after the one that returned it, so an answer that is lost loses none. */
const RECEIVE = `WITH done AS (DELETE FROM $schema.events WHERE recipient = $self AND number = ANY ($received))
  SELECT number, sender, sealed FROM $schema.events WHERE recipient = $self AND number <> ALL ($received) ORDER BY number LIMIT 200`;

/**
 * Carries texts between processes through a table, where they wait for a gateway that is cut off.
 *
 * They name sessions, and the name of an erased session must not stay in the database. So each is encrypted for its
 * recipient, with keys that exist only in the memory of the two processes. A process's address is its public key.
 */
export class Mailbox {
  readonly #keys = createECDH('prime256v1');
  readonly #self = this.#keys.generateKeys('base64');
  #received: string[] = [];
  #registeredAt = -Infinity;

  constructor(private readonly database: Database) {}

  /** Sends to every other process that receives. If it rejects, the text may have been sent all the same. */
  async send(text: string, importance: keyof typeof SENT_FOR): Promise<void> {
    const listeners = await this.#query<{ public_key: string }>(RECIPIENTS, { silence: SENT_FOR[importance] });
    if (listeners.length === 0) return;
    const recipients = listeners.map((listener) => listener.public_key);
    await this.#query(SEND, { recipients, sealed: recipients.map((recipient) => this.#seal(text, recipient)) });
  }

  /** What has come since the last call, oldest first. Others send to this process from its first call on. */
  async receive(): Promise<{ sender: string; text: string }[]> {
    if (performance.now() > this.#registeredAt + RENEW_MS) {
      await this.#query(REGISTER);
      this.#registeredAt = performance.now();
    }
    type Row = { number: string; sender: string; sealed: Buffer };
    const rows = await this.#query<Row>(RECEIVE, { received: this.#received });
    this.#received = rows.map(({ number }) => number);
    return rows.map(({ sender, sealed }) => ({ sender, text: this.#unseal(sealed, sender) }));
  }

  async stopReceiving(): Promise<void> {
    this.#registeredAt = -Infinity;
    await this.#query(UNREGISTER);
  }

  #query<Row extends object>(statement: string, values: Record<string, unknown> = {}): Promise<Row[]> {
    return this.database.query<Row>(statement, { ...values, self: this.#self }, { once: true });
  }

  #keySharedWith(other: string): Buffer {
    return createHash('sha256').update(this.#keys.computeSecret(other, 'base64')).digest();
  }

  #seal(text: string, recipient: string): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#keySharedWith(recipient), nonce);
    return Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]);
  }

  #unseal(sealed: Buffer, sender: string): string {
    const decipher = createDecipheriv(CIPHER, this.#keySharedWith(sender), sealed.subarray(0, NONCE_BYTES));
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
  }
}
