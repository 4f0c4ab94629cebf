import type { Logger } from '@threadkeep/sdk';
import { censor } from '@threadkeep/util';
import { pino } from 'pino';

/** Where log lines go. */
export interface LogOptions {
  /** `warn` by default. */
  level?: 'debug' | 'info' | 'warn' | 'error' | 'silent';
  /** Receives one JSON line at a time. Standard error by default. */
  write?: (line: string) => void;
}

const SECRET_NAME = /(key|token|secret|password|authorization|cookie)$/i;
const SECRET_FIELDS = ['apiKey', 'token', 'botToken', 'password', 'secret', 'authorization'];
/** Shorter values are placeholders such as `none`, and would blot out ordinary words. */
const SHORTEST_SECRET = 8;

function secretsIn(value: unknown, name = ''): string[] {
  if (typeof value === 'object' && value) return Object.entries(value).flatMap(([key, item]) => secretsIn(item, key));
  if (typeof value !== 'string') return [];
  const isSecret = SECRET_NAME.test(name) && !/^(main|session)Key$/.test(name);
  const secret = isSecret ? value.replace(/^Bearer /, '') : /^\w+:\/\/[^/:@]*:([^/@]+)@/.exec(value)?.[1];
  return secret && secret.length >= SHORTEST_SECRET ? [secret] : [];
}

/** Blots out, wherever they appear, the values that it has seen under a secret's name. */
export class Redactor {
  readonly #secrets = new Set<string>();
  #censor = censor([]);

  constructor(source: unknown) {
    this.learn(source);
  }

  learn(source: unknown): void {
    for (const secret of secretsIn(source)) this.#secrets.add(secret);
    this.#censor = censor([...this.#secrets]);
  }

  readonly redact = (text: string): string => this.#censor(text);
}

/** A logger that can name the plugin writing to it. */
export type RootLogger = Logger & { child(fields: object): Logger };

export function createLogger({ level = 'warn', write }: LogOptions, redact: (text: string) => string): RootLogger {
  const paths = SECRET_FIELDS.flatMap((field) => [field, `*.${field}`]);
  const sink = write ?? ((line: string) => process.stderr.write(line));
  return pino({ level, base: null, redact: { paths, censor: '[redacted]' } }, { write: (line) => sink(redact(line)) });
}
