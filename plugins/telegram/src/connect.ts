import { Api } from 'grammy';
import { Sender } from './sender.js';
import { type Settings, showsDrafts } from './settings.js';

/** Longer than a long poll. */
const CALL_TIMEOUT_SECONDS = 60;

export interface Connection {
  bot: Api;
  sender: Sender;
}

export function openConnection(token: string, settings: Settings): Connection {
  const bot = new Api(token, { apiRoot: settings.apiRoot?.replace(/\/+$/, ''), timeoutSeconds: CALL_TIMEOUT_SECONDS });
  return { bot, sender: new Sender(bot, showsDrafts(settings)) };
}
