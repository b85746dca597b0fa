// Signed whole numbers at seven bits a byte, with the sign in the lowest. Each function returns where it stopped.

/** Times need more than the 32 bits that shifts work on. */
export function writeVarints(values: Float64Array, bytes: Buffer, start: number): number {
  let at = start;
  for (let index = 0; index < values.length; index++) {
    const value = values[index] as number;
    let rest = value < 0 ? -2 * value - 1 : 2 * value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) bytes[at++] = (rest & 127) | 128;
    bytes[at++] = rest;
  }
  return at;
}

export function readVarints(values: Float64Array, bytes: Buffer, start: number): number {
  let at = start;
  for (let index = 0; index < values.length; index++) {
    let byte = bytes[at++] as number;
    const isNegative = (byte & 1) === 1;
    let size = (byte & 127) >> 1;
    for (let scale = 64; byte >= 128; scale *= 128) {
      byte = bytes[at++] as number;
      size += (byte & 127) * scale;
    }
    values[index] = isNegative ? -size - 1 : size;
  }
  return at;
}
