/** Resolves at the first of `signals`. Later ones are ignored: under npx, one Ctrl-C arrives twice. */
export function stopSignal(signals: NodeJS.Signals[] = ['SIGTERM', 'SIGINT']): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    for (const signal of signals) process.on(signal, resolve);
  });
}
