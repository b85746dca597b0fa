import type { VNode } from 'preact';

interface ChoicesProps {
  label: string;
  look: 'tabs' | 'segments';
  choices: { name: string; href: string; chosen: boolean }[];
}

/** Links, so that every choice has a URL. */
export function Choices({ label, look, choices }: ChoicesProps): VNode {
  return (
    <nav class={look} aria-label={label}>
      {choices.map(({ name, href, chosen }) => (
        <a key={name} href={href} aria-current={chosen}>
          {name}
        </a>
      ))}
    </nav>
  );
}
