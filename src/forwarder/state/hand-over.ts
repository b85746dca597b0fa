// A reload is a stop and a start in one process. What the stop could not write to disk waits here for the start.

const left = new Map<string, unknown>();

export function handOver(key: string, value: unknown): void {
  left.set(key, value);
}

export function takeOver<Value>(key: string): Value | undefined {
  const value = left.get(key) as Value | undefined;
  left.delete(key);
  return value;
}
