import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { FastifyReply } from 'fastify';

const PAGE_FILES = { 'index.html': 'text/html', 'console.js': 'text/javascript', 'console.css': 'text/css' };

const HEADERS = {
  'content-security-policy':
    "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-cache',
};

/** The files hold no data, so they need no token. */
export async function sendPageFile(
  reply: FastifyReply,
  folder: string | undefined,
  name: keyof typeof PAGE_FILES,
): Promise<FastifyReply> {
  if (folder === undefined)
    return reply.code(404).send({ ok: false, error: 'The console is turned off; see gateway.controlUi.enabled.' });
  return reply
    .headers(HEADERS)
    .type(`${PAGE_FILES[name]}; charset=utf-8`)
    .send(await readFile(join(folder, name)));
}
