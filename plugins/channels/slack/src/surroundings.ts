import type { Directory } from './directory.js';
import type { SlackSettings } from './settings.js';
import type { Threads } from './threads.js';

/** What it takes to make sense of one account's events. */
export interface Surroundings {
  /** The bot's user id. */
  bot: string;
  settings: SlackSettings;
  directory: Directory;
  threads: Threads;
  isCommand(this: void, name: string): boolean;
}
