/** OpenAI refuses a request with more tools, so sources add none past this. */
export const MAX_TOOLS: number = 128;
