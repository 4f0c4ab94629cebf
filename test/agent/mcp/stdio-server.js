// Usage: stdio-server.js FILE [mute|crash]. It adds its process id to the file.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { answer, said, tool } from './protocol.js';

const [pids, mode] = process.argv.slice(2);
appendFileSync(pids, `${process.pid}\n`);
const write = (message) => message && console.log(JSON.stringify(message));

const tools = {
  env: () => said(JSON.stringify(process.env)),
  pid: () => said(String(process.pid)),
  die: () => process.exit(3),
  grow() {
    state.tools.push(tool('grown'));
    write({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' });
    return said('grew');
  },
};
const state = { tools: Object.keys(tools).map((name) => tool(name)), call: (name) => tools[name]() };
// Each start lists in another order.
state.tools.sort(() => Math.random() - 0.5);

console.log('A banner that is no JSON');
if (mode === 'crash') {
  console.error(`\u001b]0;title\u0007\u001b[31mbad login ${process.env.LOGIN} ${process.argv.slice(4).join(' ')}`);
  process.exitCode = 1;
} else if (mode === 'mute') {
  setInterval(() => {}, 1000);
} else {
  for await (const line of createInterface({ input: process.stdin })) write(await answer(JSON.parse(line), state));
}
