const NAMED_PARAMETER = /\$([a-z]\w*)/gi;

/** An array for `$1` and `$2`, or an object for parameters such as `$key`. */
export type Values = unknown[] | Record<string, unknown>;

/** A statement as the driver takes it. With a name, each connection prepares it once. */
export interface Statement {
  text: string;
  name?: string;
  values?: unknown[];
}

interface Prepared {
  name: string;
  text: string;
  parameters: string[];
}

const prepared = new Map<string, Prepared>();

function prepare(source: string): Prepared {
  const parameters: string[] = [];
  const text = source.replace(NAMED_PARAMETER, (_match, parameter: string) => {
    if (!parameters.includes(parameter)) parameters.push(parameter);
    return `$${parameters.indexOf(parameter) + 1}`;
  });
  const result = { name: `statement_${prepared.size}`, text, parameters };
  prepared.set(source, result);
  return result;
}

/** Without values, the text is sent as it is and may hold several statements. */
export function bind(source: string, values?: Values): Statement {
  if (!values) return { text: source };
  const { name, text, parameters } = prepared.get(source) ?? prepare(source);
  if (Array.isArray(values)) return { name, text: source, values };
  const missing = parameters.find((parameter) => !(parameter in values));
  if (missing) throw new TypeError(`The statement's parameter $${missing} has no value.`);
  return { name, text, values: parameters.map((parameter) => values[parameter]) };
}
