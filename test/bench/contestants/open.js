// Opens a transcript for the first time in this process and builds its context, with pi if `peer` is given.
const { peer, stateDir, path } = JSON.parse(process.argv[2]);

async function ours() {
  const [{ createKernel, storageJsonl }, { buildContext }] = await Promise.all([
    import('@threadkeep/library'),
    import('@threadkeep/transcript'),
  ]);
  const kernel = await createKernel({ plugins: [storageJsonl], stateDir });
  // pi is given the file's path, so finding it in the store is not timed.
  await kernel.use('storage').get('agent:main:main');
  return async () => buildContext((await kernel.read('agent:main:main')).branch);
}

async function pi() {
  const { SessionManager } = await (await import(peer)).default('@earendil-works/pi-coding-agent');
  return () => SessionManager.open(path).buildSessionContext().messages;
}

const open = await (peer ? pi() : ours());
globalThis.gc();
const [before, start] = [process.memoryUsage.rss(), performance.now()];
const { length } = await open();
console.log(
  JSON.stringify({
    ms: performance.now() - start,
    addedMb: (process.memoryUsage.rss() - before) / 1e6,
    messages: length,
  }),
);
