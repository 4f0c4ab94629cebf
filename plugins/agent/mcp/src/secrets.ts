import { unescape } from 'node:querystring';
import { censor } from '@threadkeep/util';
import type { ServerSettings } from './settings.js';

/** Shorter values, such as `true` or a port, would blot out ordinary words. */
const SHORTEST_SECRET = 6;
/** Hosted servers often have their key in the path. */
const SHORTEST_KEY_IN_PATH = 16;

/** The header's credentials for a URL's user and password, which `fetch` refuses in the URL itself. */
export function basicCredentials({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64');
}

function secretsInUrl(url: URL): string[] {
  const query = url.search.split(/[?&]/).map((pair) => pair.slice(pair.indexOf('=') + 1));
  const path = url.pathname.split('/').filter((segment) => segment.length >= SHORTEST_KEY_IN_PATH);
  const parts = [url.username, url.password, basicCredentials(url) ?? '', ...query, ...path];
  return parts.flatMap((part) => [part, unescape(part)]);
}

/** Most arguments are paths, which an error needs. So only URLs and the values of flags such as `--token` count. */
function secretsInArguments(args: readonly string[]): string[] {
  return args.flatMap((argument, index) => {
    if (/^\w+:\/\//.test(argument) && URL.canParse(argument)) return secretsInUrl(new URL(argument));
    const flag = /^--?[\w-]*(?:key|token|secret|password|header)(?:=(.*))?$/is.exec(argument);
    const value = flag ? (flag[1] ?? args[index + 1] ?? '') : '';
    return [value, value.split(/[: ]/).at(-1) ?? ''];
  });
}

/** Blots out all that a server is given in `env`, `headers` and its URL, since a secret may have any name there. */
export function redactorFor({ args, env, headers, url }: ServerSettings): (text: string) => string {
  const given = [
    ...Object.values(env)
      .map(String)
      .flatMap((value) => [value, ...value.split(/\r?\n/)]),
    ...Object.values(headers)
      .map(String)
      .flatMap((value) => [value, value.replace(/^\w+ /, '')]),
    ...secretsInArguments(args),
    ...(url ? secretsInUrl(new URL(url)) : []),
  ];
  return censor(given.filter((secret) => secret.length >= SHORTEST_SECRET));
}
