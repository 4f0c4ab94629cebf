import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { messageOf, ThreadkeepError } from '@threadkeep/sdk';

// The driver reads `sslmode` its own way, so that `require` refuses a private CA. This file gives it libpq's meaning.

/** The URL parameters that the driver must not see. */
export const TLS_PARAMETERS = ['ssl', 'sslmode', 'sslrootcert', 'sslcrl', 'sslcert', 'sslkey', 'sslpassword'];

/** The driver's own `ssl` parameter, as an `sslmode`. */
const DRIVER_MODES: Record<string, string> = {
  true: 'verify-full',
  1: 'verify-full',
  'no-verify': 'require',
  false: 'disable',
  0: 'disable',
};

/** False is a connection without TLS. */
export type Encryption = ConnectionOptions | false;

function invalid(problem: string): ThreadkeepError {
  return new ThreadkeepError('CONFIG_INVALID', `plugins.entries.storage-postgres.config.url: ${problem}`);
}

function setting(url: URL, name: string): string | undefined {
  return url.searchParams.get(name) || process.env[`PG${name.toUpperCase()}`] || undefined;
}

/** The file that a setting names, or else libpq's default if it exists. */
function readSetting(url: URL, name: string, defaultName: string): Buffer | undefined {
  const named = setting(url, name);
  const path = named ?? join(homedir(), '.postgresql', defaultName);
  if (!named && !existsSync(path)) return undefined;
  try {
    return readFileSync(path);
  } catch (error) {
    throw invalid(`cannot read ${name} (${messageOf(error)}). Check the path and its permissions.`);
  }
}

function modeOf(url: URL): string {
  const mode =
    url.searchParams.get('sslmode') || DRIVER_MODES[url.searchParams.get('ssl') ?? ''] || setting(url, 'sslmode');
  if (mode === 'no-verify') return 'require';
  if (setting(url, 'sslrootcert') !== 'system') return mode ?? 'prefer';
  if (mode && mode !== 'verify-full') throw invalid('sslrootcert=system needs sslmode=verify-full.');
  return 'verify-full';
}

/** How to connect, and how else if the server refuses that. */
export function encryptionsFor(url: URL): { first: Encryption; fallback?: Encryption } {
  const mode = modeOf(url);
  if (mode === 'disable') return { first: false };

  const ca = setting(url, 'sslrootcert') === 'system' ? undefined : readSetting(url, 'sslrootcert', 'root.crt');
  const verifyFull: ConnectionOptions = {
    ca,
    crl: readSetting(url, 'sslcrl', 'root.crl'),
    cert: readSetting(url, 'sslcert', 'postgresql.crt'),
    key: readSetting(url, 'sslkey', 'postgresql.key'),
    passphrase: url.searchParams.get('sslpassword') ?? undefined,
  };
  // The weaker modes check the issuer whenever there is a root certificate, and never the host's name.
  const weaker = { ...verifyFull, rejectUnauthorized: ca !== undefined, checkServerIdentity: () => undefined };
  switch (mode) {
    case 'allow':
      return { first: false, fallback: weaker };
    case 'prefer':
      return { first: weaker, fallback: false };
    case 'require':
      return { first: weaker };
    case 'verify-ca':
      if (!ca) throw invalid('sslmode=verify-ca needs sslrootcert, the file with the certificate of your CA.');
      return { first: weaker };
    case 'verify-full':
      return { first: verifyFull };
    default:
      throw invalid(`sslmode is "${mode}". Use disable, allow, prefer, require, verify-ca or verify-full.`);
  }
}

/** Whether a failure to connect may be due to using TLS, or to not using it. 28000 is a refusal by `pg_hba.conf`. */
export function isAboutEncryption(error: unknown): boolean {
  const code = (error as NodeJS.ErrnoException).code ?? '';
  return code === '28000' || /SSL|TLS|CERT|SIGNATURE/.test(code) || /\b(SSL|TLS)\b/.test(messageOf(error));
}
