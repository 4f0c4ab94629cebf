// The gateway's own HTTP routes, apart from the webhooks.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Host, HttpError, type HttpRoute, type InboxHealth } from '@threadkeep/sdk';
import { withDeadline } from '@threadkeep/util';

const PAGE_FILES = { 'index.html': 'text/html', 'console.js': 'text/javascript', 'console.css': 'text/css' };
const PAGE_HEADERS = {
  'content-security-policy':
    "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-cache',
};

/** The console's files hold no data, so they need no token. */
export function pageRoutes(folder: string | undefined): HttpRoute[] {
  return Object.entries(PAGE_FILES).map(([name, type]) => ({
    method: 'GET',
    path: name === 'index.html' ? '/' : `/${name}`,
    isPublic: true,
    // The script loads under any host name, so that the page can say why it cannot connect.
    allowsAnyOrigin: name !== 'index.html',
    async handle(_request, response) {
      if (folder === undefined)
        throw new HttpError(404, 'not_found', 'The console is turned off; see gateway.controlUi.enabled.');
      const file = await readFile(join(folder, name));
      response.writeHead(200, { ...PAGE_HEADERS, 'content-type': `${type}; charset=utf-8` });
      response.end(file);
    },
  }));
}

/** Undefined if the storage does not answer. */
export function inboxHealth(host: Host): Promise<InboxHealth | undefined> {
  return withDeadline({ ms: 2000, what: 'The queue' }, () => host.use('inbox').health()).catch(() => undefined);
}

export function healthRoutes(host: Host, isDraining: () => boolean): HttpRoute[] {
  const live: HttpRoute['handle'] = () => ({ ok: true });
  const ready: HttpRoute['handle'] = async (_request, response) => {
    const { isStorageFailing = true, ...counts } = (await inboxHealth(host)) ?? {};
    // A failing model or channel leaves it ready: what it accepts meanwhile waits, and is answered.
    const isReady = !isDraining() && !isStorageFailing;
    response.statusCode = isReady ? 200 : 503;
    return { ready: isReady, storage: isStorageFailing ? 'failing' : 'ok', ...counts };
  };
  const handlers = { '/healthz': live, '/health': live, '/readyz': ready, '/ready': ready };
  return Object.entries(handlers).map(([path, handle]) => ({ method: 'GET', path, isPublic: true, handle }));
}
