import { Hono } from 'hono';
import { z } from 'zod';
import { UserError } from '../../common/errors.js';
import { DAY_MS, MINUTE_MS } from '../../common/time.js';
import { parseDuration } from '../../common/units.js';
import type { RuleView } from '../api-types.js';
import type { BackendContext } from '../context.js';
import { ApiError } from '../http/api-error.js';
import { requireRole } from '../http/auth.js';
import { serverGlobs } from '../http/fields.js';
import { readJson } from '../http/read-json.js';
import { createMatcher } from '../store/events/matcher.js';
import { lastMatchWrite } from '../store/rules/matches.js';
import { createRule, listRules, type Rule, type RuleDefinition, removeRule } from '../store/rules/rules.js';
import { invalidateRuleCache } from './matching.js';
import { previewRule, readStoredMatches } from './preview.js';
import { describeRule, exactDuration } from './wording.js';

const MAX_RULES = 100;
const MAX_TEXT_LENGTH = 200;
const MAX_COUNT = 10_000;
const DEFAULT_WITHIN_MS = 5 * MINUTE_MS;

const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._-]{0,63}$/u;

function duration(maxMs: number): z.ZodType<number> {
  const error = `must be a time with its unit, such as 5m, from 1 s to ${exactDuration(maxMs)}`;
  return z
    .string(error)
    .transform((text) => Math.round(parseDuration(text) ?? 0))
    .refine((ms) => ms >= 1000 && ms <= maxMs, error);
}

const phrase = z
  .string()
  .max(MAX_TEXT_LENGTH, `must have at most ${MAX_TEXT_LENGTH} characters`)
  .refine((text) => text.trim() !== '', 'must not be empty')
  .refine((text) => text.isWellFormed() && !text.includes('\0'), 'must be valid text');
const countRule = `must be a whole number from 1 to ${MAX_COUNT}`;

const ruleFields = z.strictObject({
  name: z.string().optional(),
  text: phrase.nullish(),
  pattern: phrase.nullish(),
  servers: serverGlobs,
  source: phrase.nullish(),
  count: z.int(countRule).min(1, countRule).max(MAX_COUNT, countRule).nullish(),
  within: duration(DAY_MS).nullish(),
  absentFor: duration(400 * DAY_MS).nullish(),
  severity: z.enum(['warning', 'critical'], 'must be warning or critical').default('warning'),
});
const nameRule =
  'must be up to 64 letters, digits, spaces, dots, dashes or underscores, starting with a letter or digit';
const newRule = ruleFields.extend({ name: z.string(nameRule).trim().normalize().regex(NAME, nameRule) });

export function ruleRoutes(context: BackendContext): Hono {
  const { store, now } = context;
  const { db } = store;
  const admin = requireRole(context, 'admin');
  const isNamed = (name: string) => (rule: Rule) => rule.name.toLowerCase() === name.normalize().toLowerCase();

  return new Hono()
    .get('/api/rules', admin, async (c) => c.json({ rules: (await listRules(db)).map(view) }))
    .post('/api/rules/preview', admin, async (c) => {
      const definition = define(await readJson(c, ruleFields));
      return c.json(previewRule(definition, await readStoredMatches(context, definition), now()));
    })
    .post('/api/rules', admin, async (c) => {
      const given = await readJson(c, newRule);
      const definition = define(given);
      const rules = await listRules(db);
      if (rules.length >= MAX_RULES)
        throw new ApiError(409, `There are ${MAX_RULES} rules, which is the limit. Remove one first.`);
      const rule = !rules.some(isNamed(given.name)) && (await createRule(db, given.name, definition, now()));
      if (!rule)
        throw new ApiError(409, `A rule is named ${given.name} already. To change it, remove it and add it again.`);
      invalidateRuleCache(store);

      const stored = await readStoredMatches(context, definition);
      // So that an absence counts from the last time that the text appeared, and not from now.
      for (const { server, hits } of stored) {
        const [at] = hits.at(-1) ?? [];
        if (at) await lastMatchWrite(db, [{ serverId: server.id, ruleId: rule.id, at }]).execute();
      }
      return c.json({ ...view(rule), preview: previewRule(definition, stored, now()) });
    })
    .delete('/api/rules/:name', admin, async (c) => {
      const rule = (await listRules(db)).find(isNamed(c.req.param('name')));
      if (!rule) throw new ApiError(404, 'No rule has this name. See them with: server-doctor-forwarder rule list');
      await removeRule(db, rule.id);
      invalidateRuleCache(store);
      return c.json({ name: rule.name });
    });
}

function view({ id, ...rule }: Rule): RuleView {
  return { ...rule, description: describeRule(rule) };
}

function define(given: z.infer<typeof ruleFields>): RuleDefinition {
  const { text, pattern, servers, source, count, within, absentFor, severity } = given;
  if (Boolean(text) === Boolean(pattern)) throw new ApiError(400, 'Give either text or pattern.');
  if (absentFor && (count || within)) throw new ApiError(400, 'absentFor: cannot go with count or within.');
  if (pattern) checkPattern(pattern);
  return {
    ...(pattern ? { pattern } : { text: text as string }),
    servers,
    ...(source && { source: source.trim() }),
    ...(absentFor ? { absentForMs: absentFor } : { count: count ?? 1, withinMs: within ?? DEFAULT_WITHIN_MS }),
    severity,
  };
}

function checkPattern(pattern: string): void {
  try {
    createMatcher({ pattern });
  } catch (error) {
    throw error instanceof UserError ? new ApiError(400, error.message) : error;
  }
}
