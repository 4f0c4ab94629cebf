export { type LanguageModelLike, withThreadkeep, type WithThreadkeepOptions } from './model.js';
export { type RecallTool, recallTools, type ToolSchema } from './tools.js';
export { saveUiMessages, type UiMessageLike, uiMessages } from './ui-messages.js';
