interface StoredValue {
  get(): string | undefined;
  /** Undefined removes it. */
  set(value: string | undefined): void;
}

/** A value in the browser's storage. Where that is denied or full, the value lasts until the page is left. */
export function storedValue(area: 'localStorage' | 'sessionStorage', key: string): StoredValue {
  let unsaved: string | undefined;
  return {
    get(): string | undefined {
      try {
        return unsaved ?? window[area].getItem(key) ?? undefined;
      } catch {
        return undefined;
      }
    },
    set(value: string | undefined): void {
      try {
        if (value === undefined) window[area].removeItem(key);
        else window[area].setItem(key, value);
        unsaved = undefined;
      } catch {
        unsaved = value;
      }
    },
  };
}
