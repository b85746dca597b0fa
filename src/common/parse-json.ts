/** Undefined when the text is not JSON. */
export function parseJson<Shape>(text: string): Shape | undefined {
  try {
    return JSON.parse(text) ?? undefined;
  } catch {
    return undefined;
  }
}
