import { type ComponentChildren, createContext, type JSX } from 'preact';
import { useContext, useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, Problem } from './parts.js';
import { useGateway } from './use-call.js';

const OUTCOME_MS = 6000;

interface Outcome {
  text: string;
  isFailure?: boolean;
}

const OutcomeContext = createContext<(outcome?: Outcome) => void>(() => {});

/** One line for the whole page says what came of the latest action, so none outlives the next. */
export function Outcomes({ children }: { children: ComponentChildren }): JSX.Element {
  const [outcome, setOutcome] = useState<Outcome>();
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), OUTCOME_MS);
    return () => clearTimeout(timer);
  }, [outcome]);
  return (
    <OutcomeContext.Provider value={setOutcome}>
      {children}
      <div class="outcome" role="status">
        {outcome && <span class={outcome.isFailure ? 'failed' : ''}>{outcome.text}</span>}
      </div>
    </OutcomeContext.Provider>
  );
}

/** Calls an action's method. */
export type Call = <Result>(params: object) => Promise<Result>;

interface ActionProps {
  label: string;
  /** The gateway's method. If no plugin offers it, there is no button. */
  method: string;
  /** Asked in a dialog before anything is done. */
  question?: string;
  /** The label of a text that the dialog takes, which `run` is given. */
  field?: string;
  isDestructive?: boolean;
  /** Resolves to a line that says what came of it. */
  run(this: void, call: Call, text: string): Promise<string>;
}

interface ActionState {
  isOpen?: boolean;
  isBusy?: boolean;
  error?: string;
}

interface DialogProps {
  action: ActionProps;
  state: ActionState;
  onConfirm(this: void, text: string): void;
  onClose(this: void): void;
}

function Dialog({ action, state: { isBusy = false, error }, onConfirm, onClose }: DialogProps): JSX.Element {
  const { label, question, field, isDestructive } = action;
  const dialog = useRef<HTMLDialogElement>(null);
  const [text, setText] = useState('');
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing gives the focus back to the button.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form onSubmit={(event) => (event.preventDefault(), onConfirm(text))}>
        <h2 id={id}>{label}</h2>
        <p>{question}</p>
        {field && (
          <label>
            {field}
            <textarea rows={3} value={text} onInput={(event) => setText(event.currentTarget.value)} />
          </label>
        )}
        {error && <Problem>{error}</Problem>}
        <div class="row end">
          <Button onClick={onClose}>{isBusy ? 'Close' : 'Cancel'}</Button>
          <button type="submit" class={isDestructive ? 'danger' : 'primary'} aria-disabled={isBusy}>
            {label}
            {isBusy && '…'}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** A button for something that the gateway does. */
export function Action(action: ActionProps): JSX.Element | null {
  const { label, method, question, run } = action;
  const gateway = useGateway();
  const tell = useContext(OutcomeContext);
  const [state, setState] = useState<ActionState>({});
  const { isOpen, isBusy = false } = state;
  if (!gateway.methods.includes(method)) return null;

  const close = (): void => setState((old) => ({ isBusy: old.isBusy }));
  function start(text: string): void {
    if (isBusy) return;
    tell(undefined);
    setState({ isOpen, isBusy: true });
    run((params) => gateway.call(method, params), text).then(
      (done) => (setState({}), tell({ text: done })),
      ({ message }: Error) => (
        setState((old) => ({ isOpen: old.isOpen, error: message })), tell({ text: message, isFailure: true })
      ),
    );
  }
  return (
    <>
      <button
        type="button"
        aria-disabled={isBusy}
        onClick={() => (question ? setState({ isOpen: true, isBusy }) : start(''))}
      >
        {label}
        {isBusy && '…'}
      </button>
      {isOpen && <Dialog action={action} state={state} onConfirm={start} onClose={close} />}
    </>
  );
}
