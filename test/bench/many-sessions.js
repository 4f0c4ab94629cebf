// The workload that Threadkeep and Mastra share in `many-sessions.bench.js`.
import { chatter } from './support.js';

export const SIZES = [5000, 50_000];
export const CHATS_OF_A_TENANT = 50;
export const PAGE = 20;
export const ROUNDS = 100;

export const CHAT = Array.from({ length: 6 }, (_, index) => ({
  role: index % 2 ? 'assistant' : 'user',
  content: chatter(index, 50),
}));

/** A chat of another tenant for each round, so that none is cached. */
export const spreadOver = (size, round) => (round * size) / ROUNDS;
