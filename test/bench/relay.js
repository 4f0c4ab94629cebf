// Usage: node relay.js BASE_URL --port N
import { createServer, request } from 'node:http';

const [baseUrl, , port] = process.argv.slice(2);

createServer(async (incoming, response) => {
  const body = Buffer.concat(await incoming.toArray());
  JSON.parse(body.toString());
  const { method, headers, url } = incoming;
  request(new URL(url, baseUrl), { method, headers }, (reply) =>
    reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
  ).end(body);
}).listen(Number(port), '127.0.0.1');
