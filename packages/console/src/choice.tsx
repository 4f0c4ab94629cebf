import type { JSX } from 'preact';

/** Each option is its value, and then its text. */
type Options = readonly (readonly [string, string])[];

export const AGES: Options = [
  ['', 'Any time'],
  ['60', 'Last hour'],
  ['1440', 'Last day'],
  ['10080', 'Last week'],
];

interface ChoiceProps {
  label: string;
  options: Options;
  value?: string;
  onChange(this: void, value: string): void;
}

export function Choice({ label, options, value = '', onChange }: ChoiceProps): JSX.Element {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(([each, text]) => (
        <option key={each} value={each}>
          {text}
        </option>
      ))}
    </select>
  );
}
