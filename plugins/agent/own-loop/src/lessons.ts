import { type Clock, type ModelInfo, modelName } from '@threadkeep/sdk';
import { isWithin } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';

const REMEMBERED_MS = 6 * 3_600_000;

/** What a provider's refusals have shown about one session on one model. */
export interface Lesson {
  contextWindow?: number;
  /** It refuses reasoning that was signed under an earlier form of the prompt. */
  bindsReasoning?: boolean;
}

/** Each session learns for itself, so that one wrong error costs no other its context. */
export class Lessons {
  readonly #learned = new LRUCache<string, Lesson & { at: number }>({ max: 10_000 });

  constructor(private readonly clock: Clock) {}

  of(key: string, model: ModelInfo): Lesson {
    const lesson = this.#learned.get(`${key} ${modelName(model)}`);
    return lesson && isWithin(REMEMBERED_MS, lesson.at, this.clock) ? lesson : {};
  }

  learn(key: string, model: ModelInfo, lesson: Lesson): void {
    this.#learned.set(`${key} ${modelName(model)}`, { ...this.of(key, model), ...lesson, at: this.clock.now() });
  }
}
