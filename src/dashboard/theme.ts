import { useState } from 'preact/hooks';
import { storedValue } from './storage.js';
import { useListener } from './ui/use-listener.js';

const savedTheme = storedValue('localStorage', 'server-doctor-theme');
const system = matchMedia('(prefers-color-scheme: dark)');
const choices = new EventTarget();

type Theme = 'light' | 'dark';

const systemTheme = (): Theme => (system.matches ? 'dark' : 'light');
const currentTheme = (): Theme => (savedTheme.get() as Theme | undefined) ?? systemTheme();

export function applySavedTheme(): void {
  document.documentElement.style.colorScheme = savedTheme.get() ?? '';
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const next = currentTheme() === 'dark' ? 'light' : 'dark';
  savedTheme.set(next === systemTheme() ? undefined : next);
  applySavedTheme();
  choices.dispatchEvent(new Event('change'));
}

export function useTheme(): Theme {
  const [theme, setTheme] = useState(currentTheme);
  useListener(system, 'change', () => setTheme(currentTheme()));
  useListener(choices, 'change', () => setTheme(currentTheme()));
  return theme;
}

/** The value of a colour variable in the current theme, for a canvas, which cannot read CSS. */
export function themeColor(name: string): string {
  const probe = document.body.appendChild(document.createElement('i'));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
