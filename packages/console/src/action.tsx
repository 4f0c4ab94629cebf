import { type ComponentChildren, type ComponentProps, createContext, type JSX } from 'preact';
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

/** It is open for as long as it is on the page. */
function Dialog(props: ComponentProps<'dialog'>): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing gives the focus back to the button.
    return () => element?.close();
  }, []);
  return <dialog ref={dialog} {...props} />;
}

/** A button for something that the gateway does. */
export function Action({ label, method, question, field, isDestructive, run }: ActionProps): JSX.Element | null {
  const gateway = useGateway();
  const tell = useContext(OutcomeContext);
  const [{ isOpen, isBusy = false, error }, setState] = useState<ActionState>({});
  const input = useRef<HTMLTextAreaElement>(null);
  const id = useId();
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
      {isOpen && (
        <Dialog aria-labelledby={id} onClose={close}>
          <form onSubmit={(event) => (event.preventDefault(), start(input.current?.value ?? ''))}>
            <h2 id={id}>{label}</h2>
            <p>{question}</p>
            {field && (
              <label>
                {field}
                <textarea ref={input} rows={3} />
              </label>
            )}
            {error && <Problem>{error}</Problem>}
            <div class="row end">
              <Button onClick={close}>{isBusy ? 'Close' : 'Cancel'}</Button>
              <button type="submit" class={isDestructive ? 'danger' : 'primary'} aria-disabled={isBusy}>
                {label}
                {isBusy && '…'}
              </button>
            </div>
          </form>
        </Dialog>
      )}
    </>
  );
}
