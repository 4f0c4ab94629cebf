// Two short conversations, and questions about their first parts. A question with no pattern has no answer in them.

const FILES = {
  'deploy/gateway.yaml': [
    'The public gateway. It terminates TLS and forwards to the order service.',
    ['listen_port: 8473', 'Which port does the gateway listen on?', /8473/],
    ['replicas: 7', 'How many replicas of the gateway do we run?', /\b(7|seven)\b/i],
    ['idle_timeout_seconds: 95', 'After how many seconds does the gateway drop an idle connection?', /\b95\b/],
  ],
  'deploy/database.yaml': [
    'The main database. It holds orders, customers and invoices.',
    ['engine_version: 14.11', 'Which version of the database engine is deployed?', /14\.11/],
    ['max_connections: 340', 'How many connections does the database allow at most?', /340/],
    ['backup_bucket: harbor-cold-3', 'Where do the backups go?', /harbor-cold-3/],
  ],
  'docs/on-call.md': [
    'Who to wake, and when. Keep this page short.',
    ['The escalation contact is Ingrid Solheim.', 'Who do I escalate to?', /Ingrid/],
    ['The rotation changes every Thursday.', 'On which day does the on-call rotation change?', /Thursday/],
    ['A page must be acknowledged within 12 minutes.', 'How long do I have to acknowledge a page?', /\b12\b/],
  ],
  'logs/nightly.log': [
    'Output of the nightly job, as the scheduler kept it.',
    ['ERROR export failed with code E-5521', 'What error code did the export fail with?', /5521/],
    ['INFO imported 18204 rows from the warehouse', 'How many rows came from the warehouse last night?', /18,?204/],
    ['WARN disk on node birch-4 is 91% full', 'Which node is running out of disk space?', /birch-4/],
  ],
  'src/billing/rates.ts': [
    'Constants for invoices. Finance has to approve any change.',
    ['export const LATE_FEE_PERCENT = 2.75;', 'What is the late fee?', /2\.75/],
    ['export const GRACE_PERIOD_DAYS = 21;', 'How long is the grace period for invoices?', /\b21\b/],
    ["export const DEFAULT_CURRENCY = 'NOK';", 'Which currency do we bill in by default?', /NOK|krone/i],
  ],
  'CHANGELOG.md': [
    'What changed in each release, newest first.',
    ['4.18.2 fixes the rounding of refunds.', 'Which release fixed refund rounding?', /4\.18\.2/],
    ['4.17.0 removes the SOAP connector.', 'What did release 4.17.0 remove?', /SOAP/],
  ],
  'deploy/queue.yaml': [
    'The message queue between the order service and the workers.',
    ['dead_letter_topic: orders.parked', 'What is the dead letter topic called?', /orders\.parked/],
    ['retention_hours: 54', 'For how many hours does the queue keep messages?', /\b54\b/],
    ['consumer_group: pickers-eu', 'Which consumer group reads the queue?', /pickers-eu/],
  ],
  'docs/style.md': ['How we write code here.'],
  'docs/meetings.md': ['How we run meetings.'],
  'docs/reviews.md': ['How we review changes.'],
};

const VERBS = ['Check', 'Record', 'Review', 'Announce', 'Compare', 'Archive', 'Discuss'];
const THINGS = ['each change', 'the open items', 'unusual results', 'the owner’s notes', 'old entries'];
const WHEN = [
  'before a release',
  'with the team',
  'once a quarter',
  'after an incident',
  'when in doubt',
  'in writing',
];
const filler = (n) => `# ${VERBS[n % 7]} ${THINGS[n % 5]} ${WHEN[n % 6]}, and say what you found.`;

function fileText([title, ...facts], index) {
  const lines = Array.from({ length: 15 }, (_, line) => filler(index * 17 + line));
  facts.forEach(([fact], place) => lines.splice(2 + place * 5, 0, fact));
  return [`# ${title}`, ...lines].join('\n');
}

const questionOf = ([, question, answer]) => ({ question, answer });

const tools = {
  files: Object.fromEntries(Object.entries(FILES).map(([path, parts], index) => [path, fileText(parts, index)])),
  turns: Object.keys(FILES).map((path) => ({ user: `Have a look at ${path}.`, read: path, answer: 'I have read it.' })),
  questions: [
    ...Object.values(FILES).flatMap((parts) => parts.slice(1).map(questionOf)),
    { question: 'Which port does the database listen on?' },
    { question: 'Who wrote the billing code?' },
  ],
};

const FACTS = [
  ['My sister Marta is allergic to sesame, so we read every label.', 'What can’t Marta eat?', /sesame/i],
  ['The hotel in Porto is booked, under the reference HX-48213.', 'What is our hotel reference?', /48213/],
  ['We agreed to spend no more than 2350 euros on the trip.', 'What is our budget for the trip?', /2,?350/],
  ['Our flight home is TP1364, early in the morning.', 'Which flight do we take home?', /1364/],
  ['The neighbour, Mr Okafor, will feed the cat while we are away.', 'Who is looking after the cat?', /Okafor/],
  ['I left the spare key under the blue watering can.', 'Where did I put the spare key?', /watering can/i],
  ['My dentist moved my appointment to 9 July.', 'When do I see the dentist?', /9(th)? (of )?July|July 9/],
  ['I finally finished reading Middlemarch on the train.', 'Which book did I finish?', /Middlemarch/],
  ['My nephew Tomas has started learning the oboe.', 'What instrument does my nephew play?', /oboe/i],
  ['The garage wants 415 euros to replace the clutch.', 'How much will the car repair cost?', /415/],
  ['I switched my running day to Wednesday because of choir.', 'On which day do I go running now?', /Wednesday/],
  ['We painted the kitchen a colour called sea fern.', 'What colour is our kitchen?', /sea fern/i],
  ['My manager, Priya, approved the two weeks off.', 'What is my manager’s name?', /Priya/],
  ['The locker at the swimming pool is number 268.', 'Which locker is mine at the pool?', /268/],
  ['Grandmother’s stew needs smoked paprika, that is the secret.', 'What is the secret of the stew?', /paprika/i],
  ['I sold my old bicycle to a student from Ghent.', 'Where was the buyer of my bicycle from?', /Ghent/],
  ['Our wedding anniversary is on 3 October.', 'When is our anniversary?', /3(rd)? (of )?October|October 3/],
  ['The plumber found the leak behind the dishwasher.', 'Where was the leak?', /dishwasher/i],
  ['I planted eleven tomato seedlings on the balcony.', 'How many tomatoes did I plant?', /eleven|\b11\b/i],
  ['My passport runs out in March 2029, so that is fine.', 'When does my passport expire?', /2029/],
];
const TOPICS = ['packing light', 'sleeping on trains', 'rainy days', 'taking photos', 'street food', 'museums', 'maps'];
const ADVICE = [
  'Start small, and notice what works for you before you change anything else.',
  'Most people find that a little planning the evening before goes a long way.',
  'It helps to leave some slack, since small surprises are part of any day.',
  'Ask someone local if you can, and do not be afraid to change your mind.',
  'There is no single right way, so choose what feels comfortable and keep it simple.',
];

const talk = {
  files: {},
  turns: Array.from({ length: 36 }, (_, turn) => ({
    user: `${FACTS[turn]?.[0] ?? 'Nothing new here today.'} Anyway, I would like a tip on ${TOPICS[turn % 7]}.`,
    answer: `Here is a thought on ${TOPICS[turn % 7]}. ${[0, 1, 3].map((step) => ADVICE[(turn + step) % 5]).join(' ')}`,
  })),
  questions: [
    ...FACTS.map(questionOf),
    { question: 'What is the name of my cat?' },
    { question: 'Which seat do I have on the flight?' },
  ],
};

export const SCENES = { tools, talk };
