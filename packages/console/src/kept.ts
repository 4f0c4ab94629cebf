// What is too private or too changeable for the address. It lasts as long as the tab.

export function recall<Value>(name: string): Value | undefined {
  return (JSON.parse(sessionStorage.getItem(`threadkeep:${name}`) ?? 'null') as Value | null) ?? undefined;
}

/** A text past the browser's quota is not kept, and the page goes on. */
export function keep(name: string, value: unknown): void {
  try {
    if (value === undefined) sessionStorage.removeItem(`threadkeep:${name}`);
    else sessionStorage.setItem(`threadkeep:${name}`, JSON.stringify(value));
  } catch (error) {
    console.warn(error);
  }
}
