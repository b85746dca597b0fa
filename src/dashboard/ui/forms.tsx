import type { ComponentChildren, InputHTMLAttributes, VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import { errorMessage } from '../../common/errors.js';
import { Problem } from './states.js';

/** The state of a request that changes something. */
export interface Mutation {
  busy: boolean;
  /** Why the last run failed. */
  problem?: string;
  run(task: () => Promise<unknown>): Promise<void>;
}

export function useMutation(): Mutation {
  const [state, setState] = useState<Pick<Mutation, 'busy' | 'problem'>>({ busy: false });
  async function run(task: () => Promise<unknown>): Promise<void> {
    setState({ busy: true });
    await task().then(
      () => setState({ busy: false }),
      (error) => setState({ busy: false, problem: errorMessage(error) }),
    );
  }
  return { ...state, run };
}

/** By the fields' names. An empty field is left out. */
export type FormValues = Record<string, string | undefined>;

interface FormProps {
  submitLabel: string;
  onSubmit(values: FormValues, form: HTMLFormElement): Promise<unknown>;
  /** A second button, which does not need the required fields. */
  secondary?: { label: string; onClick(values: FormValues): Promise<unknown> };
  children: ComponentChildren;
}

export function Form({ submitLabel, onSubmit, secondary, children }: FormProps): VNode {
  const { busy, problem, run } = useMutation();
  const valuesOf = (form: HTMLFormElement | null): FormValues =>
    Object.fromEntries([...new FormData(form ?? undefined)].filter(([, value]) => String(value).trim())) as FormValues;
  const submit = (event: Event): void => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    void run(() => onSubmit(valuesOf(form), form));
  };
  return (
    <form class="form" onSubmit={submit}>
      <div class="fields">{children}</div>
      {problem && <Problem>{problem}</Problem>}
      <div class="row">
        <button type="submit" class="button primary" disabled={busy}>
          {submitLabel}
        </button>
        {secondary && (
          <button
            type="button"
            class="button"
            disabled={busy}
            onClick={({ currentTarget }) => run(() => secondary.onClick(valuesOf(currentTarget.form)))}
          >
            {secondary.label}
          </button>
        )}
      </div>
    </form>
  );
}

type FieldProps = InputHTMLAttributes<HTMLInputElement> & { label: string; hint?: string; wide?: boolean };

export function Field({ label, hint, wide, ...input }: FieldProps): VNode {
  const id = useId();
  return (
    <div class={wide ? 'field wide' : 'field'}>
      <label for={id}>{label}</label>
      <input
        id={id}
        aria-describedby={hint && `${id}-hint`}
        autocapitalize="off"
        autocomplete="off"
        spellcheck={false}
        {...input}
      />
      {hint && (
        <small id={`${id}-hint`} class="muted">
          {hint}
        </small>
      )}
    </div>
  );
}

interface SelectProps {
  label: string;
  name?: string;
  /** Labels by value; as pairs where values may be numbers, which an object would sort. The first is chosen at the start. */
  options: Record<string, string> | [string, string][];
  onChange?(value: string): void;
}

export function Select({ label, name, options, onChange }: SelectProps): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} name={name} onChange={(event) => onChange?.(event.currentTarget.value)}>
        {(Array.isArray(options) ? options : Object.entries(options)).map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

interface MutationButtonProps {
  mutation: Mutation;
  label: string;
  /** A confirmation to ask first, for what cannot be undone. */
  question?: string;
  task(): Promise<unknown>;
}

export function MutationButton({ mutation, label, question, task }: MutationButtonProps): VNode {
  return (
    <button
      type="button"
      class="button"
      disabled={mutation.busy}
      onClick={() => (!question || confirm(question)) && mutation.run(task)}
    >
      {label}
    </button>
  );
}
