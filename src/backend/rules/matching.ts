import { setImmediate as yieldToIo } from 'node:timers/promises';
import { LiteralIndex, MIN_INDEXED_LENGTH } from '../../log-text/literal-index.js';
import { requiredTexts } from '../pattern-literals.js';
import { coversServer } from '../server-globs.js';
import { enqueueForBackend } from '../store/channels/outbox.js';
import { createMatcher, isSource } from '../store/events/matcher.js';
import { readableText } from '../store/events/readable-text.js';
import type { Arrival } from '../store/ingest/arrival.js';
import { listRules, type Rule, suspendRule } from '../store/rules/rules.js';
import type { Store } from '../store/store.js';

/** How long a replica may take to learn of a rule that was made on another. */
const REFRESH_MS = 1000;

/**
 * The CPU time that one rule may use on one batch before it is suspended. A pattern takes 5 to 10 ns a character, and
 * some thousands at worst. The fixed part covers building its automaton.
 */
const ALLOWANCE = { fixedMs: 250, msPerCharacter: 0.0001 };

/** How much text a rule reads between two checks of its CPU time. */
const CHARACTERS_PER_STEP = 32 * 1024;

/** Other requests wait for no longer than this, and one more step. */
const YIELD_AFTER_MS = 20;

interface MatchableEvent {
  message: string;
  source: string | null;
  /** The ids of the rules that it matches. */
  rules?: number[] | undefined;
}

interface RuleMatcher {
  rule: Rule;
  test(message: string): boolean;
  /** Every matching event contains all of these. If there are none, the rule has to test every event. */
  needs: RequiredText[];
}

/** An event satisfies this if it contains any of `texts`. */
interface RequiredText {
  matcher: RuleMatcher;
  texts: string[];
}

interface RuleSet {
  /** The JSON of its rules. */
  key: string;
  matchers: RuleMatcher[];
  index: LiteralIndex<RequiredText>;
  byServer: Map<number, RuleMatcher[]>;
}

const loaded = new WeakMap<Store, { at: number; ruleSet: RuleSet }>();

/**
 * Sets `rules` on each event to the rules that it matches. One index lookup per event finds the candidate rules, and
 * only those are tested.
 */
export async function markRuleMatches(store: Store, arrival: Arrival, events: MatchableEvent[]): Promise<void> {
  const ruleSet = await loadRules(store);
  const matchers = ruleSet.matchers.length > 0 ? await matchersFor(store, ruleSet, arrival.serverId) : [];
  if (matchers.length === 0) return;

  const candidates = new Map(matchers.map((matcher) => [matcher, matcher.needs.length > 0 ? [] : events]));
  let characters = 0;
  for (const event of events) {
    characters += event.message.length;
    const met = ruleSet.index.find(event.message);
    if (!met) continue;
    for (const need of met) {
      const { needs } = need.matcher;
      if (need === needs[0] && needs.every((each) => met.includes(each))) candidates.get(need.matcher)?.push(event);
    }
  }

  const allowanceMs = ALLOWANCE.fixedMs + characters * ALLOWANCE.msPerCharacter;
  let yieldAt = performance.now() + YIELD_AFTER_MS;
  for (const [matcher, possible] of candidates) {
    let spentMs = 0;
    for (let next = 0; next < possible.length && spentMs <= allowanceMs; ) {
      const startedAt = cpuMs();
      next = markStep(matcher, possible, next);
      spentMs += cpuMs() - startedAt;
      if (performance.now() < yieldAt) continue;
      await yieldToIo();
      yieldAt = performance.now() + YIELD_AFTER_MS;
    }
    if (spentMs > allowanceMs) await suspend(store, matcher.rule, arrival.receivedAt);
  }
}

/** Makes this process read the rules again before its next batch. */
export function invalidateRuleCache(store: Store): void {
  loaded.delete(store);
}

/** Returns the index of the first event that is left for the next step. */
function markStep({ rule, test }: RuleMatcher, events: MatchableEvent[], from: number): number {
  let index = from;
  for (let characters = 0; index < events.length && characters < CHARACTERS_PER_STEP; index++) {
    const event = events[index] as MatchableEvent;
    if (rule.source && !isSource(event.source, rule.source)) continue;
    characters += event.message.length;
    if (!test(event.message)) continue;
    event.rules ??= [];
    event.rules.push(rule.id);
  }
  return index;
}

/** CPU time, not wall time, so that a busy machine does not get a rule suspended. */
function cpuMs(): number {
  return process.cpuUsage().user / 1000;
}

async function suspend(store: Store, { id, name }: Rule, now: number): Promise<void> {
  const problem = 'It was too slow on the logs that arrived, and held up ingest. Replace it with a simpler one.';
  await store.db.transaction().execute(async (transaction) => {
    if (!(await suspendRule(transaction, id, problem))) return;
    const about = { phase: 'start', severity: 'warning', kind: 'rule-suspended', since: now } as const;
    await enqueueForBackend(
      transaction,
      [{ ...about, headline: `the rule "${name}" is suspended`, detail: problem }],
      now,
    );
  });
  invalidateRuleCache(store);
}

async function loadRules(store: Store): Promise<RuleSet> {
  const known = loaded.get(store);
  const at = performance.now();
  if (known && at - known.at < REFRESH_MS) return known.ruleSet;
  const rules = (await listRules(store.db)).filter(({ problem }) => !problem);
  const key = JSON.stringify(rules);
  const ruleSet = known?.ruleSet.key === key ? known.ruleSet : compile(rules, key);
  loaded.set(store, { at, ruleSet });
  return ruleSet;
}

function compile(rules: Rule[], key: string): RuleSet {
  const matchers = rules.map(compileRule);
  const literals = matchers
    .flatMap(({ needs }) => needs)
    .flatMap((value) => value.texts.map((text) => ({ text, value })));
  return { key, matchers, index: new LiteralIndex(literals), byServer: new Map() };
}

function compileRule(rule: Rule): RuleMatcher {
  const test = createMatcher(rule);
  const matcher: RuleMatcher = { rule, test, needs: [] };
  // A pattern's longest literal may be in every line, so require the others too, unless they are too short to index.
  matcher.needs = (rule.pattern ? requiredTexts(readableText(rule.pattern)) : [test.phrases])
    .filter((texts, index) => index === 0 || texts.every(({ length }) => length >= MIN_INDEXED_LENGTH))
    .map((texts) => ({ matcher, texts }));
  return matcher;
}

async function matchersFor({ db }: Store, { matchers, byServer }: RuleSet, serverId: number): Promise<RuleMatcher[]> {
  const known = byServer.get(serverId);
  if (known) return known;
  const server = await db.selectFrom('servers').select('name').where('id', '=', serverId).executeTakeFirst();
  const covering = matchers.filter(({ rule }) => server && coversServer(rule.servers, server.name));
  byServer.set(serverId, covering);
  return covering;
}
