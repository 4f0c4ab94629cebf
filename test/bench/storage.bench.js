// The file storage beside pi and OpenClaw, and the latest page of a very large transcript.
import { createKernel, routing, sessionMethods, storageJsonl } from '@threadkeep/library';
import { largeTranscript } from './large-transcript.js';
import { install, measure } from './peers.js';
import { caller, median, round, timed, verdict } from './support.js';

function opening(runs, options) {
  const results = Array.from({ length: runs }, () => measure('open', options));
  return Object.fromEntries(
    ['ms', 'addedMb', 'messages'].map((figure) => [figure, median(results.map((result) => result[figure]))]),
  );
}
const faster = (work, ours, peer, theirs, target) =>
  verdict(
    `${work}: ${round(ours)} ms, ${peer} ${round(theirs)} ms; ${round(theirs / ours)}× faster, target ${target}×`,
    theirs >= target * ours,
  );

async function transcripts() {
  const [large, huge] = [await largeTranscript(100), await largeTranscript(1000)];
  const [ours, oursHuge, pi] = [
    opening(9, large),
    opening(9, huge),
    opening(5, { ...large, peer: install('@earendil-works/pi-coding-agent@1.11') }),
  ];
  if (ours.messages !== pi.messages) throw new Error('The two contexts differ.');
  faster(`open 100 MB (${ours.messages} messages of context)`, ours.ms, 'pi 1.11', pi.ms, 50);
  verdict(`that adds ${round(ours.addedMb)} MB (pi ${round(pi.addedMb)}), target 30`, ours.addedMb < 30);
  verdict(
    `open 1 GB: ${round(oursHuge.ms)} ms; ${round(oursHuge.ms / ours.ms)}× the time, target 1.5×`,
    oursHuge.ms <= 1.5 * ours.ms,
  );

  const kernel = await createKernel({ plugins: [storageJsonl, routing, sessionMethods], stateDir: huge.stateDir });
  const page = await timed(() => caller(kernel)('chat.history', { sessionKey: 'main', limit: 50 }));
  verdict(`the latest 50 messages of 1 GB: ${round(page)} ms, target 1,000`, page < 1000);
  await kernel.close();
}

function rows() {
  const [few, some, many] = [500, 5000, 50_000].map((count) =>
    measure('update', { rows: count, seconds: 8, bursts: 200 }),
  );
  const [json, sqlite] = [
    ['2026.5.7', 1],
    ['2026.9.6', 9],
  ].map(([version, bursts]) =>
    measure('update', { peer: install(`openclaw@${version}`), rows: 5000, seconds: 5, bursts }),
  );
  faster('one update among 5,000 rows', some.one, 'OpenClaw 2026.9.6', sqlite.one, 3);
  faster('one update among 5,000 rows', some.one, 'OpenClaw 2026.5.7', json.one, 100);
  faster('100 updates at once', some.hundred, 'OpenClaw 2026.9.6', sqlite.hundred, 30);
  verdict(
    `one update among 50,000 rows: ${round(many.one)} ms, among 500 ${round(few.one)} ms; ${round(many.one / few.one)}×, target 1.5×`,
    many.one <= 1.5 * few.one,
  );
}

await transcripts();
rows();
