/** The fields of every kind of content block. */
export interface Block {
  type: string;
  text?: string;
  thinking?: string;
  signature?: string;
  id?: string;
  name?: string;
  input?: unknown;
  tool_use_id?: string;
  content?: string | Block[];
  caller?: { type: string; tool_id?: string };
  is_error?: boolean;
  source?: { data?: string };
  cache_control?: unknown;
}

export interface MessagesBody {
  model: string;
  system?: string | Block[];
  messages: { role: 'user' | 'assistant'; content: string | Block[] }[];
  tools?: { name: string; cache_control?: unknown }[];
  max_tokens: number;
  stream?: boolean;
  tool_choice?: { type: string };
  temperature?: number;
  top_p?: number;
  top_k?: number;
  output_config?: { effort?: string };
  thinking?: { type?: string; budget_tokens?: number; block_binding?: { prefix_mismatch_behavior?: string } };
}

/** Neighbouring messages of one role, which the API reads as one. */
export interface Turn {
  role: 'user' | 'assistant';
  blocks: Block[];
}

export function blocksOf(content: string | Block[] | undefined = []): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

export function ofType(blocks: Block[], type: string): Block[] {
  return blocks.filter((block) => block.type === type);
}

export function turnsOf({ messages }: MessagesBody): Turn[] {
  const turns: Turn[] = [];
  for (const { role, content } of messages) {
    const last = turns.at(-1);
    if (last?.role === role) last.blocks.push(...blocksOf(content));
    else turns.push({ role, blocks: [...blocksOf(content)] });
  }
  return turns;
}
