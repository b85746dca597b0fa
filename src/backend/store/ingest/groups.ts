export const groupWrites = (..._: unknown[]): [] => [];
