export { type ModelLike, type ModelProviderLike, withThreadkeep, type WithThreadkeepOptions } from './model.js';
export { AgentsSession } from './session.js';
export { type RecallTool, recallTools } from './tools.js';
export type { AgentItem } from '@threadkeep/formats/openai-agents';
