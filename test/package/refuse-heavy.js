// A resolve hook that refuses the heavy libraries, and the bundled files that hold one: esbuild names each source.
import { readFileSync } from 'node:fs';

const HEAVY =
  /node_modules\/(@opentelemetry|fastify|@fastify|ws|grammy|@slack|undici|@discordjs|discord-api-types|pg|prom-client|commander|@ai-sdk|@pydantic|@modelcontextprotocol|cross-spawn|@earendil-works)\//;

export async function resolve(specifier, context, next) {
  const resolved = await next(specifier, context);
  if (!resolved.url.startsWith('file:')) return resolved;
  const [, name] = HEAVY.exec(resolved.url) ?? HEAVY.exec(readFileSync(new URL(resolved.url), 'utf8')) ?? [];
  if (name) throw new Error(`${context.parentURL} loads ${name}.`);
  return resolved;
}
