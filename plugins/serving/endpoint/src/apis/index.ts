import { chatApi } from './chat.js';
import { messagesApi } from './messages.js';
import { responsesApi } from './responses.js';

export type * from './api.js';

export const APIS = { chat: chatApi, responses: responsesApi, messages: messagesApi };
