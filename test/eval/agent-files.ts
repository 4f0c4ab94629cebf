// One conversation, as each program saves it.
const START = Date.UTC(2026, 2, 6, 14);
export const ms = (seconds) => START + seconds * 1000;
const iso = (seconds) => new Date(ms(seconds)).toISOString();
export const text = (words) => ({ type: 'text', text: words });

const [ASK, PLAN, FOUND, MISSING, ANSWER, THANKS] = [
  'Compare a.md and b.md, s’il te plaît.',
  'Reading both.',
  '# Café\nOpen at 8.',
  'No such file.',
  'Only a.md exists.',
  'Thanks.',
];
const [A, B] = [{ path: 'a.md' }, { path: 'b.md' }];

export const GIST = [
  `user: ${ASK}`,
  `assistant: ${PLAN} c1=read{"path":"a.md"} c2=read{"path":"b.md"}`,
  `c1 read: ${FOUND}`,
  `c2 read: ${MISSING}`,
  `assistant: ${ANSWER}`,
  `user: ${THANKS}`,
];

const toolUse = (id, input) => ({ type: 'tool_use', id, name: 'read', input });
const toolResult = (id, content) => ({ type: 'tool_result', tool_use_id: id, content });
export const claudeUser = (uuid, parentUuid, content, fields = {}) => ({
  type: 'user',
  uuid,
  parentUuid,
  message: { role: 'user', content },
  ...fields,
});
export const claudeAnswer = (uuid, parentUuid, id, block, fields = {}) => ({
  type: 'assistant',
  uuid,
  parentUuid,
  message: { id, role: 'assistant', model: 'claude-opus-4-6', content: [block] },
  ...fields,
});

export const said = (role, words) => ({
  type: 'message',
  role,
  content: [{ type: role === 'assistant' ? 'output_text' : 'input_text', text: words }],
});
export const rollout = (type, payload, seconds = 0) => ({ timestamp: iso(seconds), type, payload });
const responsesItems = [
  said('user', ASK),
  { type: 'reasoning', summary: [], encrypted_content: 'gAAAA' },
  said('assistant', PLAN),
  { type: 'function_call', call_id: 'c1', name: 'read', arguments: JSON.stringify(A) },
  { type: 'function_call', call_id: 'c2', name: 'read', arguments: JSON.stringify(B) },
  { type: 'function_call_output', call_id: 'c1', output: FOUND },
  { type: 'function_call_output', call_id: 'c2', output: MISSING },
  said('assistant', ANSWER),
  said('user', THANKS),
];

export const openCodeMessage = (role, seconds, parts, info = {}) => ({
  info: { role, time: { created: ms(seconds) }, modelID: 'gpt-5.2', providerID: 'openai', ...info },
  parts,
});
export const openCodeTool = (callID, state) => ({ type: 'tool', callID, tool: 'read', state });

export const openCode2Message = (type, seconds, fields) => ({
  id: `msg_${seconds}`,
  type,
  time: { created: ms(seconds) },
  ...fields,
});
export const openCode2Answer = (seconds, content) =>
  openCode2Message('assistant', seconds, { model: { id: 'gpt-5.2', providerID: 'openai' }, content });
export const openCode2Tool = (id, state) => ({
  type: 'tool',
  id,
  name: 'read',
  executed: false,
  state,
  time: { completed: ms(2) },
});

export const chatGptNode = (id, parent, role, content, { seconds = 0, name, ...fields } = {}) => ({
  id,
  parent,
  message: {
    id,
    author: { role, name },
    create_time: ms(seconds) / 1000,
    content: typeof content === 'string' ? { content_type: 'text', parts: [content] } : content,
    recipient: 'all',
    metadata: { model_slug: 'gpt-4o' },
    ...fields,
  },
});
export const chatGptConversation = (current, nodes) => ({
  current_node: current,
  mapping: Object.fromEntries([{ id: 'root', parent: null, message: null }, ...nodes].map((node) => [node.id, node])),
});
const code = (input) => ({ content_type: 'code', text: JSON.stringify(input) });

const sdkCall = (toolCallId, input) => ({ type: 'tool-call', toolCallId, toolName: 'read', input });
const sdkResult = (toolCallId, output) => ({ type: 'tool-result', toolCallId, toolName: 'read', output });
const chatCall = (id, input) => ({
  id,
  type: 'function',
  function: { name: 'read', arguments: JSON.stringify(input) },
});
const invocation = (toolCallId, args, result) => ({
  type: 'tool-invocation',
  toolInvocation: { state: 'result', toolCallId, toolName: 'read', args, result },
});

export const asLines = (records) => `${records.map((record) => JSON.stringify(record)).join('\n')}\n`;
export const asJson = (value) => `${JSON.stringify(value, null, 2)}\n`;

export const FILES = {
  'Claude Code': asLines([
    { type: 'file-history-snapshot', messageId: 'u1', snapshot: {} },
    claudeUser('u1', null, ASK, { timestamp: iso(0) }),
    { type: 'attachment', uuid: 't1', parentUuid: 'u1', attachment: { type: 'skill_listing', content: 'A skill.' } },
    claudeAnswer('a1', 't1', 'm1', { type: 'thinking', thinking: 'Both.' }, { timestamp: iso(1) }),
    claudeAnswer('a2', 'a1', 'm1', text(PLAN)),
    claudeAnswer('a3', 'a2', 'm1', toolUse('c1', A)),
    { type: 'progress', uuid: 'p1', parentUuid: 'a3', data: { type: 'hook_progress' } },
    claudeUser('r1', 'a3', [toolResult('c1', FOUND)], { timestamp: iso(2) }),
    claudeAnswer('a4', 'a3', 'm1', toolUse('c2', B)),
    claudeUser('r2', 'a4', [toolResult('c2', [text(MISSING)])]),
    claudeAnswer('a5', 'r2', 'm2', text(ANSWER), { timestamp: iso(3) }),
    { type: 'system', subtype: 'turn_duration', uuid: 's1', parentUuid: 'a5' },
    claudeUser('u2', 's1', THANKS, { timestamp: iso(600) }),
    { type: 'last-prompt', lastPrompt: THANKS },
  ]),
  Codex: asLines([
    rollout('session_meta', { id: 's', model_provider: 'openai' }),
    rollout('response_item', said('developer', 'Be careful.')),
    rollout('response_item', said('user', '<environment_context>/work</environment_context>')),
    rollout('turn_context', { model: 'gpt-5.3-codex' }),
    rollout('event_msg', { type: 'user_message', message: ASK }),
    ...responsesItems.map((item, index) => rollout('response_item', item, [0, 1, 1, 1, 1, 2, 2, 3, 600][index])),
    rollout('response_item', { type: 'ghost_snapshot', ghost_commit: {} }),
  ]),
  'an old Codex': asLines([
    { id: 's', timestamp: iso(0), instructions: null },
    { record_type: 'state' },
    ...responsesItems,
  ]),
  OpenCode: asJson({
    info: { id: 'ses_1' },
    messages: [
      openCodeMessage('user', 0, [text(ASK)], { summary: { diffs: [] } }),
      openCodeMessage('assistant', 1, [
        { type: 'step-start' },
        text(PLAN),
        openCodeTool('c1', { status: 'completed', input: A, output: FOUND, time: { end: ms(2) } }),
        openCodeTool('c2', { status: 'error', input: B, error: MISSING, time: { end: ms(2) } }),
        { type: 'step-finish' },
        { type: 'patch', files: [] },
        { type: 'step-start' },
        { ...text(ANSWER), time: { start: ms(3) } },
      ]),
      openCodeMessage('user', 600, [text(THANKS)]),
    ],
  }),
  'OpenCode 2': asJson({
    info: { id: 'ses_1' },
    messages: [
      openCode2Message('user', 0, { text: ASK, files: [] }),
      openCode2Answer(1, [
        { type: 'reasoning', text: 'Both.' },
        text(PLAN),
        openCode2Tool('c1', { status: 'completed', input: A, content: [text(FOUND)] }),
        openCode2Tool('c2', { status: 'error', input: B, error: { type: 'tool.execution', message: MISSING } }),
      ]),
      openCode2Answer(3, [text(ANSWER)]),
      openCode2Message('idle', 4, { outcome: 'succeeded' }),
      openCode2Message('user', 600, { text: THANKS }),
    ],
  }),
  ChatGPT: asJson([
    chatGptConversation('u2', [
      chatGptNode('s', 'root', 'system', ''),
      chatGptNode('h', 's', 'user', 'About me.', { metadata: { is_visually_hidden_from_conversation: true } }),
      chatGptNode('u1', 'h', 'user', ASK),
      chatGptNode(
        't',
        'u1',
        'assistant',
        { content_type: 'thoughts', thoughts: [{ content: 'Both.' }] },
        { seconds: 1 },
      ),
      chatGptNode('a1', 't', 'assistant', PLAN),
      chatGptNode('c1', 'a1', 'assistant', code(A), { recipient: 'read' }),
      chatGptNode('c2', 'c1', 'assistant', code(B), { recipient: 'read' }),
      chatGptNode('r1', 'c2', 'tool', { content_type: 'execution_output', text: FOUND }, { name: 'read', seconds: 2 }),
      chatGptNode('r2', 'r1', 'tool', MISSING, { name: 'read', seconds: 2 }),
      chatGptNode('a2', 'r2', 'assistant', ANSWER, { seconds: 3 }),
      chatGptNode('u2', 'a2', 'user', THANKS, { seconds: 600 }),
    ]),
  ]),
  'OpenAI chat messages': asJson([
    { role: 'system', content: 'Be careful.' },
    { role: 'user', content: ASK },
    { role: 'assistant', content: PLAN, tool_calls: [chatCall('c1', A), chatCall('c2', B)] },
    { role: 'tool', tool_call_id: 'c1', content: FOUND },
    { role: 'tool', tool_call_id: 'c2', content: MISSING },
    { role: 'assistant', content: ANSWER },
    { role: 'user', content: THANKS },
  ]),
  'Responses items': asLines(responsesItems),
  'a Responses request': asJson({ model: 'gpt-5.2', instructions: 'Be careful.', input: responsesItems }),
  'an Anthropic request': asJson({
    model: 'claude-opus-4-6',
    system: 'Be careful.',
    messages: [
      { role: 'user', content: ASK },
      { role: 'assistant', content: [text(PLAN), toolUse('c1', A), toolUse('c2', B)] },
      { role: 'user', content: [toolResult('c1', FOUND), toolResult('c2', MISSING)] },
      { role: 'assistant', content: ANSWER },
      { role: 'user', content: THANKS },
    ],
  }),
  'AI SDK model messages': asJson([
    { role: 'system', content: 'Be careful.' },
    { role: 'user', content: ASK },
    { role: 'assistant', content: [text(PLAN), sdkCall('c1', A), sdkCall('c2', B)] },
    {
      role: 'tool',
      content: [
        sdkResult('c1', { type: 'text', value: FOUND }),
        sdkResult('c2', { type: 'error-text', value: MISSING }),
      ],
    },
    { role: 'assistant', content: ANSWER },
    { role: 'user', content: THANKS },
  ]),
  'UI messages': asJson([
    { id: '1', role: 'user', parts: [text(ASK)] },
    {
      id: '2',
      role: 'assistant',
      parts: [
        { type: 'step-start' },
        text(PLAN),
        { type: 'tool-read', toolCallId: 'c1', state: 'output-available', input: A, output: FOUND },
        {
          type: 'dynamic-tool',
          toolName: 'read',
          toolCallId: 'c2',
          state: 'output-error',
          input: B,
          errorText: MISSING,
        },
        { type: 'data-weather', data: {} },
        { type: 'step-start' },
        text(ANSWER),
      ],
    },
    { id: '3', role: 'user', parts: [text(THANKS)] },
  ]),
  'UI messages of version 4': asJson([
    { role: 'user', content: ASK },
    {
      role: 'assistant',
      content: PLAN + ANSWER,
      parts: [text(PLAN), invocation('c1', A, FOUND), invocation('c2', B, MISSING), text(ANSWER)],
    },
    { role: 'user', content: THANKS, parts: [text(THANKS)] },
  ]),
};
