import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readConversation } from '@threadkeep/eval';
import { textOf, toolCalls } from '@threadkeep/transcript';
import { describe, expect, test, vi } from 'vitest';
import { corpus, tempDir } from '../support/files.js';
import {
  asJson,
  asLines,
  chatGptConversation,
  chatGptNode,
  claudeAnswer,
  claudeUser,
  FILES,
  GIST,
  ms,
  openCode2Answer,
  openCode2Message,
  openCode2Tool,
  openCodeMessage,
  openCodeTool,
  rollout,
  said,
  text,
} from './agent-files.js';

function gistOf(message) {
  const speaker = message.role === 'toolResult' ? `${message.toolCallId} ${message.toolName}` : message.role;
  const calls = toolCalls(message).map((call) => `${call.id}=${call.name}${JSON.stringify(call.arguments)}`);
  return [`${speaker}:`, textOf(message), ...calls].filter(Boolean).join(' ');
}

async function readPath(path, number) {
  const warnings = [];
  const stderr = vi.spyOn(process.stderr, 'write').mockImplementation((line) => warnings.push(line) > 0);
  const { branch } = await readConversation(undefined, path, number).finally(() => stderr.mockRestore());
  const messages = branch.flatMap(({ message }) => message ?? []);
  return { messages, gist: messages.map(gistOf), warnings: warnings.map((line) => line.split(`${path}, `)[1]?.trim()) };
}

function read(content, { name = 'given', number } = {}) {
  const path = join(tempDir(), name);
  writeFileSync(path, content);
  return readPath(path, number);
}

const gistOfLines = async (lines) => (await read(asLines(lines))).gist;

describe.each(Object.entries(FILES))('the conversation as %s has it', (_, saved) => {
  test('gives the same messages, calls and results, without a warning', async () => {
    expect(await read(saved)).toMatchObject({ gist: GIST, warnings: [] });
  });

  test('reads the same with a byte-order mark, CRLF, blank lines and no final newline, and names UTF-16 as the cause', async () => {
    const resaved = `\uFEFF\r\n${saved.trimEnd().replaceAll('\n', '\r\n\r\n')}`;
    const clean = await read(saved);
    expect(await read(resaved)).toEqual(clean);
    await expect(read(Buffer.from(resaved, 'utf16le'))).rejects.toThrow('not UTF-8');
  });
});

test.each([
  ['Claude Code', 'anthropic', 'claude-opus-4-6'],
  ['Codex', 'openai', 'gpt-5.3-codex'],
  ['OpenCode', 'openai', 'gpt-5.2'],
  ['OpenCode 2', 'openai', 'gpt-5.2'],
  ['ChatGPT', 'openai', 'gpt-4o'],
])('%s’s times, provider and model are kept', async (name, provider, model) => {
  const { messages } = await read(FILES[name]);
  expect(messages.map(({ timestamp }) => timestamp)).toEqual([0, 1, 2, 2, 3, 600].map(ms));
  expect([messages[1], messages[4]]).toMatchObject(Array(2).fill({ provider, model }));
});

describe('Claude Code', () => {
  const start = [claudeUser('u1', null, 'One'), claudeAnswer('a1', 'u1', 'm1', text('Yes'))];

  test('what was rewound or answered anew is left out, and so is a sub-agent', async () => {
    const lines = [
      ...start,
      claudeUser('u2', 'a1', 'Wrong'),
      claudeAnswer('a2', 'u2', 'm2', text('Oh')),
      claudeUser('u3', 'a1', 'Two'),
      claudeAnswer('a3', 'u3', 'm3', text('First try')),
      claudeAnswer('a4', 'u3', 'm4', text('Second try')),
      claudeUser('x1', null, 'Search', { isSidechain: true }),
    ];
    expect(await read(asLines(lines))).toMatchObject({
      gist: ['user: One', 'assistant: Yes', 'user: Two', 'assistant: Second try'],
      warnings: [
        'line 8: a sub-agent’s message is left out.',
        'line 3: a message that was rewound (3 times) is left out.',
      ],
    });
  });

  test('history runs through a compaction, whose summary counts only where the file starts with it', async () => {
    const after = [
      { type: 'system', subtype: 'compact_boundary', uuid: 'b', parentUuid: null, logicalParentUuid: 'a1' },
      claudeUser('s', 'b', 'So far', { isCompactSummary: true }),
      claudeUser('u2', 's', 'Two'),
    ];
    expect((await read(asLines([...start, ...after]))).gist).toEqual(['user: One', 'assistant: Yes', 'user: Two']);
    expect((await read(asLines(after))).gist).toEqual(['user: So far', 'user: Two']);
  });

  test('a progress fork, a lost parent, a repeated line and a torn line lose nothing else', async () => {
    const lines = [
      start[0],
      { type: 'progress', uuid: 'p', parentUuid: 'u1' },
      start[1],
      claudeUser('u2', 'p', 'Two'),
      start[0],
      claudeUser('u3', 'never-written', 'Three'),
    ];
    expect(await read(`${asLines(lines)}{"type":"assis`)).toMatchObject({
      gist: ['user: One', 'assistant: Yes', 'user: Two', 'user: Three'],
      warnings: ['line 7: a damaged record is not understood, and is left out.'],
    });
  });

  const START = ['user: One', 'assistant: Yes'];
  const call = claudeAnswer('a1', 'u1', 'm1', { type: 'tool_use', id: 'c', name: 'read', input: {} });
  const result = claudeUser('r', 'a1', [{ type: 'tool_result', tool_use_id: 'c', content: 'Seen' }]);
  const CALLED = ['user: One', 'assistant: c=read{}', 'c read: Seen'];

  test.each([
    ['a note', { type: 'system', uuid: 'x', parentUuid: null }, []],
    ['a caveat', claudeUser('x', null, 'Caveat: local', { isMeta: true }), []],
    ['a summary', claudeUser('x', null, 'So far', { isCompactSummary: true }), []],
    ['another prompt', claudeUser('x', null, 'Hello'), ['user: Hello']],
  ])('%s with no parent keeps the turns before it', async (_, root, added) => {
    expect(await gistOfLines([...start, root, claudeUser('u2', 'x', 'Two')])).toEqual([
      ...START,
      ...added,
      'user: Two',
    ]);
  });

  test('the first prompt, given again with no parent, is a rewind', async () => {
    const again = [claudeUser('u2', null, 'One'), claudeAnswer('a2', 'u2', 'm2', text('No'))];
    expect(await gistOfLines([...start, ...again])).toEqual(['user: One', 'assistant: No']);
  });

  test('a line that is written before its parent is read after it, and a cycle loses nothing', async () => {
    const hook = { type: 'attachment', uuid: 'h', parentUuid: 'u2', attachment: { type: 'hook_success' } };
    const turn = [hook, claudeUser('u2', 'a1', 'Two'), claudeAnswer('a2', 'h', 'm2', text('No'))];
    expect(await gistOfLines([...start, ...turn])).toEqual([...START, 'user: Two', 'assistant: No']);
    expect(await gistOfLines([start[0], result, call])).toEqual(CALLED);
    expect((await gistOfLines([claudeUser('u1', 'a1', 'One'), start[1]])).sort()).toEqual(START.toSorted());
  });

  test.each([
    ['only the queue has it', { type: 'progress' }],
    ['it is attached too', { type: 'attachment', attachment: { type: 'queued_command', prompt: [text('Also')] } }],
    ['it is a prompt too', claudeUser('q', 'r', 'Also')],
  ])('what was typed during a call follows its result once, if %s', async (_, echo) => {
    const queue = ['enqueue', 'remove'].map((operation) => ({ type: 'queue-operation', operation, content: 'Also' }));
    const rest = [{ ...echo, uuid: 'q', parentUuid: 'r' }, claudeAnswer('a2', 'q', 'm2', text('Done'))];
    expect(await gistOfLines([start[0], call, ...queue, result, ...rest])).toEqual([
      ...CALLED,
      'user: Also',
      'assistant: Done',
    ]);
  });

  test('a prompt stays that repeats a queued one, quotes a command’s output, or has only another image', async () => {
    const queue = { type: 'queue-operation', operation: 'remove', content: 'Also' };
    const again = [claudeAnswer('a2', 'r', 'm2', text('Done')), claudeUser('u2', 'a2', 'Also')];
    expect(await gistOfLines([start[0], call, queue, result, ...again])).toEqual([
      ...CALLED,
      'user: Also',
      'assistant: Done',
      'user: Also',
    ]);
    const quote = '<local-command-stdout>$1</local-command-stdout> Why?';
    expect(await gistOfLines([...start, claudeUser('u2', 'a1', quote)])).toEqual([...START, `user: ${quote}`]);
    const photo = (id, data) =>
      claudeUser(id, null, [{ type: 'image', source: { type: 'base64', media_type: 'image/png', data } }]);
    expect(await gistOfLines([photo('u1', 'AAAA'), start[1], photo('u2', 'BBBB')])).toHaveLength(3);
  });

  test('a rewound turn that starts with a skill is left out, and a skill beside a result is not', async () => {
    const skill = (parent) => claudeUser('k', parent, 'A skill', { isMeta: true });
    const note = { type: 'system', uuid: 's', parentUuid: 'a1' };
    const rewound = [note, skill('s'), claudeAnswer('x', 'k', 'm2', text('Oh')), claudeUser('u2', 's', 'Two')];
    expect(await gistOfLines([...start, ...rewound])).toEqual([...START, 'user: Two']);
    const beside = [start[0], call, result, skill('r'), claudeAnswer('a2', 'r', 'm2', text('Done'))];
    expect(await gistOfLines(beside)).toEqual([...CALLED, 'user: A skill', 'assistant: Done']);
  });

  test.each([false, true])(
    'a command is a turn only if it goes to the model (in a sub-agent: %s)',
    async (isSidechain) => {
      const review = '<command-name>/review</command-name>';
      const lines = [
        claudeUser('m', null, 'Caveat: local', { isMeta: true }),
        claudeUser('c1', 'm', '<command-name>/clear</command-name>'),
        claudeUser('c2', 'c1', '<command-name>/cost</command-name>'),
        claudeUser('o', 'c2', '<local-command-stdout>$1</local-command-stdout>'),
        claudeUser('u', 'o', review, { isSidechain }),
        claudeAnswer('a', 'u', 'm1', text('Yes'), { isSidechain }),
      ];
      expect(await read(asLines(lines))).toMatchObject({ gist: [`user: ${review}`, 'assistant: Yes'], warnings: [] });
    },
  );

  test('a queued prompt and a skill are conversation, and a command’s caveat and an error are not', async () => {
    const attached = (uuid, parentUuid, attachment) => ({ type: 'attachment', uuid, parentUuid, attachment });
    const error = claudeAnswer('e', 'f', 'm2', text('API Error'));
    const lines = [
      claudeUser('c', null, '<local-command-caveat>Ignore</local-command-caveat>', { isMeta: true }),
      claudeUser('k', 'c', 'A skill', { isMeta: true }),
      attached('q', 'k', { type: 'queued_command', prompt: 'Also this' }),
      attached('f', 'q', { type: 'edited_text_file', snippet: 'x' }),
      { ...error, message: { ...error.message, model: '<synthetic>' } },
    ];
    expect(await read(asLines(lines))).toMatchObject({
      gist: ['user: A skill', 'user: Also this'],
      warnings: ['line 4: context that Claude Code attached is left out.'],
    });
  });
});

describe('Codex', () => {
  const item = (role, words) => rollout('response_item', said(role, words));
  const compacted = rollout('compacted', {
    message: 'A summary:\nSo far',
    replacement_history: [said('user', 'So far')],
  });

  test('a rollback takes back whole turns, and a compaction takes nothing', async () => {
    const lines = [
      item('user', 'One'),
      item('assistant', 'Yes'),
      item('assistant', 'So far'),
      compacted,
      item('user', 'Wrong'),
      item('user', '<turn_aborted>Stopped</turn_aborted>'),
      rollout('event_msg', { type: 'thread_rolled_back', num_turns: 1 }),
      item('user', 'Two'),
      rollout('hologram', {}),
    ];
    expect(await read(asLines(lines))).toMatchObject({
      gist: ['user: One', 'assistant: Yes', 'user: Two'],
      warnings: [/4: the agent’s own summary/, /7: what was rolled back/, /9: .*"hologram"/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    });
  });

  test.each([
    'Warning: apply_patch was requested via shell.',
    '<goal_context>Go on</goal_context>',
    '<codex_internal_context source="goal">Go on</codex_internal_context>',
    '<external_ticket>Details</external_ticket>',
  ])('a rollback does not count %s as a turn', async (notice) => {
    const prompts = ['One', 'Warning: wrong', notice].map((words) => item('user', words));
    const rollback = rollout('event_msg', { type: 'thread_rolled_back', num_turns: 1 });
    expect(await gistOfLines([...prompts, rollback])).toEqual(['user: One']);
  });

  test('a rollout that continues another names it', async () => {
    const lines = [rollout('session_meta', { history_base: { thread_id: 't1' } }), item('user', 'Two')];
    expect(await read(asLines(lines))).toMatchObject({
      gist: ['user: Two'],
      warnings: ['line 1: the start, which is in another file (thread "t1"), is left out.'],
    });
  });

  test('a rollout that starts with a compaction starts with what that kept', async () => {
    expect((await read(asLines([compacted, item('user', 'Two')]))).gist).toEqual(['user: So far', 'user: Two']);
  });
});

test('OpenCode’s compaction and undone messages are left out, and an unfinished call has no result', async () => {
  const picture = { type: 'file', mime: 'image/png', url: 'data:image/png;base64,AAAA' };
  const messages = [
    openCodeMessage('user', 0, [text('One'), { ...text('Unsent'), ignored: true }]),
    openCodeMessage('assistant', 1, [
      openCodeTool('c1', { status: 'completed', input: {}, output: 'Seen', attachments: [picture] }),
      openCodeTool('c2', { status: 'pending', input: {} }),
    ]),
    openCodeMessage('user', 2, [{ type: 'compaction', auto: true }]),
    openCodeMessage('assistant', 3, [text('So far')], { summary: true }),
    openCodeMessage('user', 4, [text('Wrong')], { id: 'undone' }),
  ];
  const found = await read(asJson({ info: { revert: { messageID: 'undone' } }, messages }));
  expect(found.gist).toEqual(['user: One', 'assistant: c1=read{} c2=read{}', 'c1 read: Seen']);
  expect(found.messages[2].content[1]).toEqual({ type: 'image', data: 'AAAA', mimeType: 'image/png' });
  expect(found.warnings).toHaveLength(2);
});

test('a ChatGPT conversation is chosen by number, and is the branch that was shown, or else the newest', async () => {
  const nodes = [
    chatGptNode('u', 'root', 'user', 'One'),
    chatGptNode('new', 'u', 'assistant', 'Second try', { seconds: 2 }),
    chatGptNode('old', 'u', 'assistant', 'First try', { seconds: 1 }),
  ];
  const saved = asJson([chatGptConversation('old', nodes), chatGptConversation(null, nodes)]);
  expect((await read(saved)).gist).toEqual(['user: One', 'assistant: First try']);
  expect((await read(saved, { number: 2 })).gist).toEqual(['user: One', 'assistant: Second try']);
  await expect(read(saved, { number: 3 })).rejects.toThrow('has no conversation 3, only 2');
});

test('OpenCode 2’s files and shell commands are read, and its summary and undone messages are left out', async () => {
  const picture = { type: 'file', mime: 'image/png', uri: 'data:image/png;base64,AAAA' };
  const files = [
    { mime: 'text/plain', data: btoa('Notes') },
    { mime: 'image/png', data: 'AAAA' },
  ];
  const messages = [
    openCode2Message('user', 0, { text: 'One', files }),
    openCode2Answer(1, [openCode2Tool('c1', { status: 'completed', input: {}, content: [text('Seen'), picture] })]),
    openCode2Message('compaction', 2, { status: 'completed', summary: 'So far' }),
    openCode2Message('shell', 3, { command: 'ls', output: { output: 'a.md' } }),
    openCode2Message('hologram', 4),
    openCode2Message('user', 5, { text: 'Wrong' }),
  ];
  const found = await read(asJson({ info: { revert: { messageID: 'msg_5' } }, messages }));
  const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' };
  expect(found.messages.map(({ content }) => content)).toMatchObject([
    [text('One'), text('Notes'), image],
    [{ type: 'toolCall', id: 'c1' }],
    [text('Seen'), image],
    [text('$ ls\na.md')],
  ]);
  expect(found.warnings.join('\n')).toMatch(/3: the agent’s own summary.*\n.*"hologram".*\n.*6: what was undone/);
});

test.each(['', '\r\n'])('OpenCode’s notice before an export is passed over', async (end) => {
  expect(await read(`Exporting session: ses_1aB${end}${FILES.OpenCode}`)).toMatchObject({ gist: GIST, warnings: [] });
});

test('a ChatGPT result goes to a call of its own tool, or gets one, and an attachment is named', async () => {
  const nodes = [
    chatGptNode('u', 'root', 'user', 'One', { metadata: { attachments: [{ id: 'file-1', name: 'a.txt' }] } }),
    chatGptNode('f', 'u', 'tool', { content_type: 'tether_quote', text: 'Page 1' }, { name: 'files' }),
    chatGptNode('g', 'f', 'tool', ', 2', { name: 'files' }),
    chatGptNode('w', 'g', 'assistant', '{}', { recipient: 'web' }),
    chatGptNode('x', 'w', 'tool', 'Found', { name: 'web.run' }),
    chatGptNode('b', 'x', 'assistant', '{}', { recipient: 'bio' }),
    chatGptNode('p', 'b', 'tool', 'Printed', { name: 'python' }),
  ];
  expect(await read(asJson([chatGptConversation('p', nodes)]))).toMatchObject({
    gist: [
      expect.stringMatching(/^user: One\s*\[File: a\.txt/),
      'assistant: f=files{}',
      expect.stringMatching(/^f files: Page 1\s*, 2$/),
      'assistant: w=web{}',
      'w web: Found',
      'assistant: b=bio{} p=python{}',
      'p python: Printed',
    ],
    warnings: [expect.stringContaining('an attached file')],
  });
});

test.each([
  { type: 'weather', temp: 21 },
  { type: 'text', text: 'Sun' },
  { type: 'content', value: 1 },
])('the AI SDK output %j is the tool’s own value', async (output) => {
  const part = { toolCallId: 'c', toolName: 'w' };
  const messages = [
    { role: 'assistant', content: [{ type: 'tool-call', ...part, input: {} }] },
    { role: 'tool', content: [{ type: 'tool-result', ...part, output }] },
  ];
  expect(await gistOfLines(messages)).toEqual(['assistant: c=w{}', `c w: ${JSON.stringify(output)}`]);
});

test.each([
  [{}, {}],
  [{ parts: [text('One')] }, {}],
  [{}, { parts: [text('Sunny')] }],
])('toolInvocations that no part repeats are read', async (ofUser, ofAnswer) => {
  const toolInvocations = [{ state: 'result', toolCallId: 'c', toolName: 'w', args: {}, result: 'Sun' }];
  const messages = [
    { role: 'user', content: 'One', ...ofUser },
    { role: 'assistant', content: 'Sunny', toolInvocations, ...ofAnswer },
  ];
  expect(await read(asJson(messages))).toMatchObject({
    gist: ['user: One', 'assistant: c=w{}', 'c w: Sun', 'assistant: Sunny'],
    warnings: [],
  });
});

test('redacted thinking is read as thinking in a list that has no tools', async () => {
  const content = [{ type: 'redacted_thinking', data: 'aa' }, text('Yes')];
  expect(await read(asJson([{ role: 'assistant', content }]))).toMatchObject({
    messages: [{ content: [{ type: 'thinking', redacted: true }, text('Yes')] }],
    warnings: [],
  });
});

test('a block that is said to be left out is not shown as a file', async () => {
  expect(
    await read(asJson([{ role: 'user', content: [text('One'), { type: 'hologram', data: 'aa' }] }])),
  ).toMatchObject({
    gist: ['user: One'],
    warnings: [expect.stringContaining('"hologram" is not understood, and is left out')],
  });
});

test('an entry of unknown type in our own export is named', async () => {
  const records = [
    { type: 'session', version: 3, id: 's' },
    { type: 'hologram', id: 'h', parentId: null },
    { type: 'message', id: 'u', parentId: 'h', message: { role: 'user', content: 'One' } },
  ];
  const saved = asJson({ exportedAt: 1, sessions: [{ transcripts: [{ name: 's.jsonl', records }] }] });
  expect((await read(saved)).warnings).toEqual([
    's.jsonl, record 2: the entry type "hologram" is not understood, and is left out.',
  ]);
});

test('an export that was cut short is refused as broken JSON', async () => {
  await expect(read(FILES.OpenCode.slice(0, 300))).rejects.toThrow('It is not JSON: ');
});

test('a list that mixes two APIs’ calls is refused', async () => {
  const { messages } = JSON.parse(FILES['an Anthropic request']);
  const mixed = [...messages, ...JSON.parse(FILES['OpenAI chat messages'])];
  await expect(read(asJson(mixed))).rejects.toThrow(/in no format that is read[^]*"tool_calls"/);
});

describe.skipIf(!corpus)('samples of other agents', () => {
  const pathOf = (name) => join(corpus, 'formats', name);

  test.each([
    ['claude-code/tool-call.jsonl', 'uata'],
    ['claude-code/cleanup.jsonl', 'ua'],
    ['claude-code/subagent.jsonl', 'ua'],
    ['codex/tool-calls.jsonl', 'uatatata'],
    ['codex/cleanup.jsonl', 'uatttta'],
    ['opencode/tool-calls.json', 'uata'],
    ['opencode/cleanup.json', 'uat'],
  ])('%s is read', async (name, initials) => {
    expect((await readPath(pathOf(name))).messages.map(({ role }) => role[0]).join('')).toBe(initials);
  });

  test.each(['cursor', 'gemini-cli', 'openhands'])('%s is refused with the formats that are read', async (folder) => {
    for (const name of readdirSync(pathOf(folder)))
      await expect(readPath(join(pathOf(folder), name))).rejects.toThrow(/Claude Code.*Codex.*OpenCode.*ChatGPT/);
  });
});
