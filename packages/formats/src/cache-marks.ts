// Anthropic takes four cache marks in a request, and SDKs send the first four. A stored history gathers more.
const MAX_MARKS = 4;
const MARK_FIELDS = new Set(['cache_control', 'cacheControl', 'cachePoint']);
/** The fields through which a mark is reached in any format. Others, such as a tool's arguments, are the app's data. */
const HOLDERS = new Set(['content', 'providerOptions', 'providerData']);

/**
 * The value without the marks that `keeps` declines, which is asked from the last mark to the first. It is the same
 * object if none goes.
 * @param isOptions Its fields are providers' names.
 */
function filterMarks(value: unknown, keeps: () => boolean, isOptions = false): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.toReversed().map((item) => filterMarks(item, keeps));
    return items.reverse().every((item, index) => item === value[index]) ? value : items;
  }
  let result = value as Record<string, unknown>;
  for (const [name, field] of Object.entries(value).reverse()) {
    if (field && MARK_FIELDS.has(name) && !keeps()) {
      const { [name]: _mark, ...rest } = result;
      result = rest;
    } else if (isOptions || HOLDERS.has(name)) {
      const filtered = filterMarks(field, keeps, name === 'providerOptions');
      if (filtered !== field) result = { ...result, [name]: filtered };
    }
  }
  return result;
}

/** How many cache marks these messages, tools or settings have, in any format. */
export function countCacheMarks(value: unknown): number {
  let count = 0;
  filterMarks(value, () => ++count > 0);
  return count;
}

/**
 * The messages with as many of their newest marks as one request may have.
 * @param taken The marks that the rest of the request has, such as those on tools.
 * @param isPinned Its marks stay whatever their age, as those of a system message must.
 */
export function withNewestCacheMarks<Native>(
  messages: readonly Native[],
  taken: number,
  isPinned: (message: Native) => boolean,
): Native[] {
  let free = MAX_MARKS - taken - countCacheMarks(messages.filter(isPinned));
  const newestFirst = messages.toReversed();
  return newestFirst.map((each) => (isPinned(each) ? each : (filterMarks(each, () => free-- > 0) as Native))).reverse();
}
