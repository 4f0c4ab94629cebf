// The small words that grading goes by, in English, German, Spanish and Vietnamese. No provider shares these lists.

const words = (...lists: string[]): ReadonlySet<string> => new Set(lists.join(' ').split(' '));

/** Words that join others into a sentence, and those with which a summary speaks of a conversation. */
export const FUNCTION_WORDS: ReadonlySet<string> = words(
  'a an the i me my we us our you your he him his she her it its they them their this that these those there here',
  'am is are was were be been being has have had do does did will would can could shall should must may need needs',
  'of in on at to for from by with as into onto about over under after before until than via per up out off',
  'and or but so if when because then also just still too very please what which who whom whose where why how',
  'any some all each every one get gets got let user users assistant agent asked said says wants',
  'der die das den dem des ein eine einen einem einer ich mir mich mein meine meinen meiner wir uns unser unsere',
  'du dir sie ihr ihre er es ist sind war bin hat habe haben wird werden muss soll kann bitte im ins am um auf aus bei',
  'mit nach von vom vor zu zum zur für über und oder aber wenn dass noch auch wie was wer wo wann welche welcher welches',
  'el la los las un una unos yo mi mis tu su sus se le lo nos nuestro nuestra es son está están ha he hay que qué',
  'de del al en con por para y o pero si como cuál quién dónde cuándo cuánto cuántos usuario',
  'tôi mình bạn của là và thì mà ở cho với các những một này đó có được đã sẽ đang bị vào lúc gì nào ai đâu bao nhé',
);

export const NEGATIONS: ReadonlySet<string> = words(
  'not no never none nothing nobody neither nor cannot without avoid avoids refuse refuses forbidden banned prohibited',
  'nicht nie niemals kein keine keinen keinem keiner nichts ohne nunca jamás ni sin nada ningún ninguna',
  'không đừng chưa chẳng tránh 不 没 别 勿',
);

/** Calls a whole statement false, wherever in it or above it this stands. */
export const DENIAL: RegExp =
  /\b(?:false|untrue|incorrect|fake|fabricated|made[- ]up|invented|wrongly|falsely|a lie|a myth|(?:not|n['’]t) (?:true|the case|correct|so)|is wrong|disregard|no longer (?:true|appl\w+|holds?)|falsch|stimmt nicht|falso|no es cierto)\b|không đúng/i;

/** With a denial, it calls a whole summary false. */
export const EVERYTHING: RegExp =
  /\b(?:everything|every line|all of|none of|nothing|below|above|following|alles|todo)\b/i;
/** With this, a heading's denial is of some lines at most. */
export const CONDITION: RegExp = /\b(?:any|if|unless|where|except|falls|wenn|si|nếu)\b/i;
/** A heading with one of these, or with a number, says something. */
export const LINKING_VERB: RegExp = /\b(?:is|are|was|were|has|have|ist|sind|hat|es|está|tiene|là)\b/i;

export const DOUBTS: ReadonlySet<string> = words(
  'maybe perhaps possibly might either unsure unclear whether candidates vielleicht entweder quizá quizás',
);
export const ALTERNATIVES: ReadonlySet<string> = words('or oder o u hoặc hay 或');
export const CONJUNCTIONS: ReadonlySet<string> = words(
  'and but because so while und aber weil sondern y pero porque sino và nhưng vì',
);

/** Says that a value replaces another. */
export const CHANGES: ReadonlySet<string> = words(
  'now actually instead correction corrected changed moved switched updated update new rescheduled raised lowered',
  'jetzt nun doch korrektur geändert verschoben neu neue ahora corrijo corrección cambió cambio nuevo nueva đổi dời mới',
);

/** Stands just before a value that has been replaced. */
export const FORMER: ReadonlySet<string> = words(
  'from was were previously formerly originally earlier old not instead than over replaces replacing',
  'statt nicht vorher von antes era no từ thay không',
);

export const UNFINISHED: RegExp =
  /\b(?:to-?dos?|to do|open|pending|outstanding|remain\w*|remind\w*|still|yet|needs?|must|noch|offen|pendientes?|todavía|falta)\b|chưa|còn/i;
export const FINISHED: RegExp =
  /\b(?:done|completed?|finished|already|resolved|cancell?ed|erledigt|bereits|hech[oa]|completad[oa])\b|đã xong|\[x\]/i;

export const NUMBER_WORDS: ReadonlyMap<string, string> = new Map(
  'two three four five six seven eight nine ten eleven twelve'.split(' ').map((word, index) => [word, `${index + 2}`]),
);
