const MODEL_FAULTS = { outage: ['MODEL_FAILED'], cutOff: ['MODEL_FAILED', 'NO_ANSWER'], blank: ['NO_ANSWER'] };

/** Sends one message and checks how it ends. `cancel` is called if the turn gets as far as `cancelAt`. */
export async function play(world, message, { isOversized, cancelAt, cancel, resets } = {}) {
  const { oracle, tally, stalls, setup } = world;
  const random = world.random.fork();
  const controller = new AbortController();
  const faultsBefore = world.faults;
  const turn = {
    message,
    random,
    cancelAt,
    rounds: Number(random.weighted({ 0: 82, 1: 14, 2: 3, 6: 1 })),
    deliveries: [],
    /** Whether the turn is cancelled at this point. */
    reach(point) {
      if (point !== cancelAt || turn.cancelled || turn.isOver) return false;
      turn.cancelled = true;
      cancel(controller);
      return true;
    },
    /** The failures that the simulation has asked for. */
    excuses: () => [
      ...(MODEL_FAULTS[turn.ending] ?? []),
      ...(isOversized ? ['CONTEXT_OVERFLOW'] : []),
      ...(message.text.startsWith('/compact') && world.faults > faultsBefore ? ['COMPACTION_FAILED'] : []),
    ],
  };

  if (resets) oracle.reset();
  const letGo = message.system === 'heartbeat' ? oracle.checkpoint() : undefined;
  if (stalls.pending) tally('events', 'message during stalled housekeeping');
  const result = await world.gateway.kernel.handle(message, {
    signal: controller.signal,
    onStored() {
      world.turn = turn;
      oracle.acknowledge(message.text, isOversized ? 'oversized' : 'message');
      turn.reach('stored');
    },
    deliver(delivery) {
      turn.deliveries.push(delivery);
      oracle.delivered(delivery, message);
      if (delivery.kind === 'draft') turn.reach('draft');
    },
  });
  turn.isOver = true;
  // A heartbeat that had nothing to say is taken off the branch.
  if (turn.ending !== 'speech') letGo?.();
  oracle.checkEnding(turn, result);
  if (result.status !== 'handled' && !message.text.startsWith('/compact')) {
    tally('turns', result.status);
    tally('turns by window', setup.window);
    tally('turns by model', setup.dialect);
  }
  if (result.error) tally('stated failures', result.error.code);
}
