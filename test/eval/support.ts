export const SAID = [
  'My sister Marta is allergic to peanuts.',
  'Our budget for the trip is 2,400 euros.',
  'Never suggest renting a scooter.',
  'The ferry leaves on Tuesday.',
  'I have not renewed my passport yet.',
  'Sorry, the ferry now leaves on Friday.',
];
export const SET = {
  messages: SAID.flatMap((content) => [
    { role: 'user', content },
    { role: 'assistant', content: 'Noted.' },
  ]),
  questions: [
    { question: 'What is Marta allergic to?', answer: 'peanuts' },
    { question: 'What is the budget for the trip?', answer: 2400 },
    { question: 'What must never be suggested <b>for renting</b>?', answer: ['scooter', 'moped'], kind: 'rule' },
    { question: 'On which day does the ferry leave?', answer: 'Friday', stale: 'Tuesday' },
    { question: 'What has to be renewed?', answer: 'passport', kind: 'task' },
    { question: 'How many days are there between the two?', answer: 'thirteen' },
  ],
};

export const byId = ({ providers }) => Object.fromEntries(providers.map((each) => [each.id, each]));
export const verdicts = ({ papers }) => papers[0].answers.map(({ verdict }) => verdict[0]).join('');
