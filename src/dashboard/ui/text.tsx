import type { ComponentChildren } from 'preact';

/** One of the backend's own sentences, where `backticks` mark a command. */
export function sentence(text: string): ComponentChildren {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

/** Lets a long class name or path wrap between its parts rather than inside one. */
export function breakable(text: string): ComponentChildren {
  return text.split(/(?<=[a-z]{2}[./(])(?=[a-z])/i).map((part, index) => [index > 0 && <wbr key={index} />, part]);
}
