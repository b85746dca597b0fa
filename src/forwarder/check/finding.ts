/** One line of `check`. A warning is worth reading, but the forwarder would work. */
export interface CheckResult {
  outcome: 'ok' | 'warn' | 'fail';
  topic: string;
  /** What was found; unless it is ok, the cause and the fix. */
  message: string;
}

export type Findings = Record<CheckResult['outcome'], (message: string) => CheckResult>;

export function findingsOn(topic: string): Findings {
  return {
    ok: (message) => ({ outcome: 'ok', topic, message }),
    warn: (message) => ({ outcome: 'warn', topic, message }),
    fail: (message) => ({ outcome: 'fail', topic, message }),
  };
}
