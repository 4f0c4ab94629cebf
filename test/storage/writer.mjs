// A process that stores each of its arguments as a message, counts it in the row, and prints the outcome.
import { createKernel } from '@threadkeep/kernel';
import { storageJsonl } from '@threadkeep/storage-jsonl';

const [stateDir, ...texts] = process.argv.slice(2);
const kernel = await createKernel({ plugins: [storageJsonl], stateDir });
for (const text of texts) {
  const outcome = await kernel
    .hold('agent:main:main', async (session) => {
      const content = text === 'huge' ? 'x'.repeat(500_000) : text;
      await session.commit({
        rotate: session.row ? undefined : { previous: 'archive' },
        append: [{ type: 'message', message: { role: 'user', content, timestamp: 0 } }],
        patch: { count: (session.row?.count ?? 0) + 1, ...(text === 'huge-row' && { label: 'x'.repeat(500_000) }) },
      });
      if (text === 'crash') process.kill(process.pid, 'SIGKILL');
      return 'stored';
    })
    .catch((error) => error.code);
  console.log(outcome);
}
await kernel.close();
