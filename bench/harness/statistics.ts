/** By nearest rank, so it is always a value that was measured. NaN if there are none. */
export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? Number.NaN;
}

export function median(values: number[]): number {
  return percentile(values, 0.5);
}

export function rounded(value: number, decimals = 0): number {
  return Number(value.toFixed(decimals));
}
