import { marksIn, SECRET, stampsIn } from './text.js';

/** What must hold, judged from marks in the text and never by the product's own logic. */
export class Oracle {
  /** Collected, not thrown: the product would catch what its callbacks throw. */
  violations = [];
  #acknowledged = new Set();
  /** The kind of message for each acknowledged mark since the last reset. */
  #thread = new Map();
  /** For each stamp, the marks that its summariser read, itself or through earlier summaries. */
  #covered = new Map();
  #unanswered = [];
  #jobs = new Set();
  #flushes = new Map();
  #unendedFlush;

  fail = (check, detail) => void this.violations.push(`[${check}] ${detail}`);

  acknowledge(text, kind) {
    for (const mark of marksIn(text)) {
      this.#acknowledged.add(mark);
      // A message that no window holds stays on disk, out of the context.
      if (kind !== 'oversized') this.#thread.set(mark, kind);
      if (kind === 'message') this.#unanswered.push(mark);
    }
  }

  reset() {
    this.#thread.clear();
  }

  /** A message that no model has read may be too large for a far smaller window, and is then left out. */
  windowShrank() {
    for (const mark of this.#unanswered.splice(0)) this.#thread.delete(mark);
  }

  /** Returns a function that lets all leave the context that has been acknowledged since. It must stay on disk. */
  checkpoint() {
    const before = new Set(this.#thread.keys());
    return () => [...this.#thread.keys()].forEach((mark) => before.has(mark) || this.#thread.delete(mark));
  }

  /** Returns the stamp for a summary of `input`. */
  summarised(input) {
    const stamp = `stamp${this.#covered.size}z`;
    const inherited = stampsIn(input).flatMap((earlier) => [...(this.#covered.get(earlier) ?? [])]);
    this.#covered.set(stamp, new Set([...marksIn(input), ...inherited]));
    return stamp;
  }

  toolRan(job) {
    if (this.#jobs.has(job)) this.fail('tool-once', `${job} ran twice`);
    this.#jobs.add(job);
    this.acknowledge(job, 'call');
  }

  /** A cycle is named by the compaction that opened it, or else by the conversation's first entry. */
  flushing(flush, branch) {
    const cycle = (branch.findLast(({ type }) => type === 'compaction') ?? branch[0]).id;
    if ((this.#flushes.get(cycle) ?? flush) !== flush) this.fail('flush-once', 'a cycle had a second flush');
    this.#flushes.set(cycle, flush);
    this.#unendedFlush = cycle;
  }

  /** Such a flush is not prepared anew, so its cycle is named by the message that the context opens with. */
  flushingFromCache(opening) {
    const [cycle] = [...stampsIn(opening), ...marksIn(opening)];
    if (cycle && this.#flushes.has(cycle)) this.fail('flush-once', 'a cycle had a second flush from the cache');
    this.#flushes.set(cycle, true);
    this.#unendedFlush = cycle;
  }

  flushEnded() {
    this.#unendedFlush = undefined;
  }

  /** A flush that a shutdown cut short has not happened, and may run again. */
  restarted() {
    this.#flushes.delete(this.#unendedFlush);
    this.#unendedFlush = undefined;
  }

  delivered({ kind, text }, { silent }) {
    const bare = text.replace(/^[\s*]+/, '').toUpperCase();
    const isToken = bare.startsWith('NO_REPLY') || 'NO_REPLY'.startsWith(bare);
    if (silent || isToken || text.includes(SECRET))
      this.fail('silence', `delivered the ${kind} "${text.slice(0, 40)}"`);
    if (kind === 'reply') this.acknowledge(text, 'reply');
  }

  checkDisk(disk, sessionId) {
    disk.refresh();
    for (const mark of this.#acknowledged)
      if (!disk.holders.has(mark)) this.fail('on-disk-once', `${mark} is not stored`);
    this.#checkThread(disk.context(sessionId), 'the stored context', (mark) => disk.hidden.has(mark));
  }

  /** A request may shorten tool results, but must hold all else that its summary does not cover. */
  checkRequest({ marks, stamp }) {
    this.#checkThread({ marks, stamp }, 'a request', () => true);
  }

  #checkThread({ marks, stamp }, where, isResultExempt) {
    const present = new Set(marks);
    const covered = this.#covered.get(stamp);
    for (const [mark, kind] of this.#thread) {
      if (kind === 'result' && isResultExempt(mark)) continue;
      if (!present.has(mark) && !covered?.has(mark))
        return this.fail('thread', `the ${kind} ${mark} is not in ${where}, nor behind its summary (${stamp})`);
    }
  }

  /** A turn is answered unless the simulation itself stood in its way, and then it says why. */
  checkEnding(turn, { status, error }) {
    const told = (kind, part = '') => turn.deliveries.some((each) => each.kind === kind && each.text.includes(part));
    const isHeard = !turn.message.silent;
    if (status === 'answered') this.#unanswered = [];
    if (status === 'aborted') {
      if (!turn.cancelled) this.fail('ending', 'a turn that nobody cancelled was aborted');
    } else if (status === 'failed') {
      if (!error?.message || (isHeard && !told('error'))) this.fail('ending', 'a turn failed without saying why');
      if (!turn.excuses().includes(error?.code)) this.fail('answerable', `${error?.code}: ${error?.message}`);
    } else if (status === 'handled') {
      if (!told('command')) this.fail('ending', 'a command had no answer');
    } else if (isHeard && turn.ending !== 'silence' && !told('reply', turn.expected)) {
      this.fail('ending', 'a turn ended with no answer and no reason');
    }
  }
}
