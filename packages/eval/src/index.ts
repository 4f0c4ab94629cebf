export { type Choices, evaluate } from './evaluate.js';
export { readConversation, readConversations, sampleConversation } from './files/read.js';
export { shownText } from './messages.js';
export { Sources } from '@threadkeep/formats/billing';
export { describeReplay } from './replay/describe.js';
export { messagesToReplay, replay, type ReplayOptions } from './replay/replay.js';
export { toHtml } from './report/html.js';
export { describe, type Evaluation } from './report/tables.js';
