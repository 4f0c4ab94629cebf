// A process that holds a session in the middle of a turn, until it is killed. It prints "holding", or its error's code.
import { createKernel } from '@threadkeep/kernel';
import { storageJsonl } from '@threadkeep/storage-jsonl';

const [stateDir, text, acquireTimeoutMs] = process.argv.slice(2);
const config = { session: { writeLock: { acquireTimeoutMs: Number(acquireTimeoutMs) } } };
const kernel = await createKernel({ plugins: [storageJsonl], stateDir, config });
await kernel
  .hold('agent:main:main', async (session) => {
    await session.commit({ append: [{ type: 'message', message: { role: 'user', content: text, timestamp: 0 } }] });
    console.log('holding');
    await new Promise(() => process.stdin.resume());
  })
  .catch((error) => console.log(error.code));
