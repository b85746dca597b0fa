type Optional = string | false | null | undefined;

export function lines(...parts: Optional[]): string {
  return parts.filter(Boolean).join('\n');
}

export function paragraphs(...parts: Optional[]): string {
  return parts.filter(Boolean).join('\n\n');
}
