import type { Tokenizer } from '@threadkeep/sdk';
import { countMessages } from '@threadkeep/transcript';
import { shownText } from '../messages.js';
import { type Probe, probeFor } from './claims.js';
import { grade } from './grade.js';
import type { Session } from './sessions.js';
import { Source } from './source.js';

/** A session, and those of its questions that can be graded. */
export interface Exam {
  session: Session;
  tokens: number;
  source: Source;
  probes: Probe[];
}

/** A question is asked if its answer is given before the horizon, and the grader finds it in the messages that give it. */
export function examFor(session: Session, tokenizer: Tokenizer): Exam {
  const { messages, questions, horizon } = session;
  const source = new Source(messages);
  const isFair = (probe: Probe): boolean => {
    const places = [probe.outdated?.place ?? [], probe.current.place].flat().sort((a, b) => a - b);
    const said = places.flatMap((place) => messages.slice(place, place + 1).map(shownText));
    return (
      probe.current.place < horizon && grade({ summary: '', messages: said }, [probe], source).verdicts[0] === 'kept'
    );
  };
  const probes = questions.flatMap((question) => probeFor(question, source) ?? []).filter(isFair);
  return { session, tokens: countMessages(messages, tokenizer), source, probes };
}
