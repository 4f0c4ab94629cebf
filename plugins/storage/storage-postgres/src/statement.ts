const NAMED_PARAMETER = /\$([a-z]\w*)/gi;

/** An array for `$1` and `$2`, or an object for parameters such as `$key`. */
export type Values = unknown[] | Record<string, unknown>;

/** A statement as the driver takes it. It has no name, since a named one would stay on the connection. */
export interface Statement {
  text: string;
  values?: unknown[];
}

interface Compiled {
  text: string;
  /** The names of `$1`, `$2` and so on. */
  parameters: string[];
}

/** Fills in a statement's parameters, and `$schema`. Every table is named with it, because the search path is not ours. */
export class Statements {
  readonly #compiled = new Map<string, Compiled>();
  /** Queries that stand in for tables, by the table's name. */
  readonly standIns = new Map<string, string>();

  constructor(private readonly schema: string) {}

  /** Without values, the text may hold several statements. */
  bind(source: string, values?: Values): Statement {
    const { text, parameters } = this.#compiled.get(source) ?? this.#compile(source);
    if (!values || Array.isArray(values)) return { text, values };
    const missing = parameters.find((parameter) => !(parameter in values));
    if (missing) throw new TypeError(`The statement's parameter $${missing} has no value.`);
    return { text, values: parameters.map((parameter) => values[parameter]) };
  }

  #compile(source: string): Compiled {
    const parameters: string[] = [];
    const withStandIns = source.replace(/\$schema\.(\w+)/g, (table, name: string) =>
      this.standIns.has(name) ? `(${this.standIns.get(name)}) AS ${name}` : table,
    );
    const text = withStandIns.replace(NAMED_PARAMETER, (_match, parameter: string) => {
      if (parameter === 'schema') return `"${this.schema}"`;
      if (!parameters.includes(parameter)) parameters.push(parameter);
      return `$${parameters.indexOf(parameter) + 1}`;
    });
    this.#compiled.set(source, { text, parameters });
    return { text, parameters };
  }
}
