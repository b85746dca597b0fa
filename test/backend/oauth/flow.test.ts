import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../src/common/time.js';
import { apiClient, startTestBackend, testStorage } from '../../support/backend.js';

const REDIRECT = 'https://assistant.example/callback';
const VERIFIER = 'v'.repeat(43);

type Fields = Record<string, string | undefined>;

const encode = (fields: Fields) =>
  new URLSearchParams(Object.entries(fields).filter((entry): entry is [string, string] => entry[1] !== undefined));

/** A backend with a registered client. Each step sends the right fields, but for those that a test changes. */
async function startFlow(options: Parameters<typeof startTestBackend>[0] = {}) {
  const clock = { time: Date.now() };
  const backend = await startTestBackend({ publicUrl: 'https://doctor.example', now: () => clock.time, ...options });
  const resource = `${backend.context.publicUrl()}/mcp`;
  const post = async (path: string, body: string | URLSearchParams) => {
    const response = await fetch(backend.url + path, { method: 'POST', body });
    return { status: response.status, ...JSON.parse(await response.text()) };
  };
  const register = (metadata: object) => post('/oauth/register', JSON.stringify(metadata));
  const { client_id } = await register({ client_name: 'Helper', redirect_uris: [REDIRECT, 'http://localhost/cb'] });
  const consentPath = (changes: Fields = {}) =>
    `/api/oauth/consent?${encode({
      response_type: 'code',
      client_id,
      redirect_uri: REDIRECT,
      code_challenge: createHash('sha256').update(VERIFIER).digest('base64url'),
      code_challenge_method: 'S256',
      state: 'a b&c',
      resource,
      ...changes,
    })}`;
  const approve = async (token = backend.adminToken) => {
    const { body } = await apiClient(backend.url, token)('POST', consentPath(), { allow: true });
    return new URL(body.redirectTo).searchParams.get('code') as string;
  };
  const token = (fields: Fields) => post('/oauth/token', encode({ client_id, resource, ...fields }));
  const redeem = (code: string, changes: Fields = {}) =>
    token({ grant_type: 'authorization_code', code, code_verifier: VERIFIER, redirect_uri: REDIRECT, ...changes });
  return {
    ...backend,
    clock,
    post,
    register,
    consentPath,
    approve,
    redeem,
    connect: async (approver?: string) => redeem(await approve(approver)),
    refresh: ({ refresh_token }: Fields, changes: Fields = {}) =>
      token({ grant_type: 'refresh_token', refresh_token, ...changes }),
    ping: async ({ access_token = '' }: Fields) => {
      const accept = 'application/json, text/event-stream';
      const message = { jsonrpc: '2.0', id: 1, method: 'ping' };
      return (await apiClient(backend.url, access_token)('POST', '/mcp', message, { accept })).status;
    },
  };
}

const INVALID_GRANT = { status: 400, error: 'invalid_grant' };

describe('discovery', () => {
  test('a 401 leads to both documents, wherever a client looks under a path prefix', async () => {
    const issuer = 'https://example.com/doctor';
    const { url } = await startTestBackend({ publicUrl: issuer });
    const read = async (path: string) => (await fetch(url + path)).json();
    expect((await fetch(`${url}/doctor/mcp`, { method: 'POST' })).headers.get('www-authenticate')).toBe(
      `Bearer resource_metadata="${issuer}/.well-known/oauth-protected-resource", scope="read"`,
    );
    for (const path of [
      '/doctor/.well-known/oauth-protected-resource',
      '/.well-known/oauth-protected-resource/doctor/mcp',
    ]) {
      expect(await read(path)).toMatchObject({ resource: `${issuer}/mcp`, authorization_servers: [issuer] });
    }
    for (const path of ['/.well-known/oauth-authorization-server/doctor', '/doctor/.well-known/openid-configuration']) {
      expect(await read(path)).toMatchObject({
        issuer,
        code_challenge_methods_supported: ['S256'],
        token_endpoint_auth_methods_supported: ['none'],
        client_id_metadata_document_supported: true,
      });
    }
  });

  test('over plain HTTP it is not offered, and says why', async () => {
    const { url, api } = await startTestBackend({ publicUrl: 'http://doctor.example' });
    expect((await fetch(`${url}/mcp`, { method: 'POST' })).headers.get('www-authenticate')).toBe('Bearer');
    expect(await api('GET', '/.well-known/oauth-authorization-server')).toMatchObject({
      status: 404,
      body: { message: expect.stringContaining('https --public-url') },
    });
  });
});

describe('registration', () => {
  test('keeps the usable redirects and a plain name, and makes every client a public one', async () => {
    const { register } = await startFlow();
    const client = await register({
      client_name: `Ed\u202e\n\0itor${'!'.repeat(100)}`,
      redirect_uris: ['editor://callback', 'http://127.0.0.1:7/cb'],
      token_endpoint_auth_method: 'client_secret_post',
    });
    expect(client).toMatchObject({
      status: 201,
      client_name: expect.stringMatching(/^Ed itor!{52}…$/),
      redirect_uris: ['http://127.0.0.1:7/cb'],
      token_endpoint_auth_method: 'none',
    });
  });

  test('refuses unsafe redirects, and what is too large', async () => {
    const { register, post } = await startFlow();
    for (const uri of [
      'http://assistant.example/cb',
      'javascript:alert(1)',
      `${REDIRECT}#x`,
      'https://a@b.example/',
      '/cb',
    ]) {
      expect((await register({ redirect_uris: [uri] })).error).toBe('invalid_redirect_uri');
    }
    expect((await register({ redirect_uris: Array(100).fill(REDIRECT) })).error).toBe('invalid_client_metadata');
    expect((await register({ redirect_uris: [REDIRECT], logo_uri: 'x'.repeat(20_000) })).message).toContain('16 KB');
    expect((await post('/oauth/register', 'not JSON')).error).toBe('invalid_client_metadata');
  });
});

describe('consent', () => {
  test('returns the state and issuer, with a code or with a denial', async () => {
    const { api, consentPath } = await startFlow();
    const answer = async (allow: boolean) =>
      Object.fromEntries(new URL((await api('POST', consentPath(), { allow })).body.redirectTo).searchParams);
    const always = { state: 'a b&c', iss: 'https://doctor.example' };
    expect(await answer(true)).toEqual({ ...always, code: expect.any(String) });
    expect(await answer(false)).toEqual({ ...always, error: 'access_denied' });
  });

  test('refuses another redirect or audience, an unknown client and weak PKCE, but not another loopback port', async () => {
    const { api, consentPath } = await startFlow();
    const errorOf = async (changes: Fields) => (await api('POST', consentPath(changes), { allow: true })).body.error;
    for (const redirect_uri of [
      `${REDIRECT}/`,
      `${REDIRECT}?a`,
      'https://assistant.example:8/callback',
      'http://localhost:9/other',
      'x',
    ]) {
      expect(await errorOf({ redirect_uri })).toBe('invalid_request');
    }
    expect(await errorOf({ resource: 'https://other.example/mcp' })).toBe('invalid_target');
    expect(await errorOf({ client_id: 'typed-in' })).toBe('invalid_client');
    expect(await errorOf({ code_challenge_method: 'plain' })).toBe('invalid_request');
    expect(await errorOf({ code_challenge: undefined })).toBe('invalid_request');
    expect(await errorOf({ redirect_uri: 'http://localhost:4242/cb', resource: undefined })).toBeUndefined();
  });

  test('needs a sign-in, and takes its cookie from no other site, not even an allowed one', async () => {
    const { url, adminToken, consentPath } = await startFlow({ allowedOrigins: ['https://friend.example'] });
    const cookie = `server_doctor_token=${adminToken}`;
    const submit = async (headers: Record<string, string>) =>
      (await fetch(url + consentPath(), { method: 'POST', headers, body: '{"allow":true}' })).status;
    expect(await submit({})).toBe(401);
    expect(await submit({ cookie, origin: 'https://other.example' })).toBe(403);
    expect(await submit({ cookie, origin: 'https://friend.example' })).toBe(401);
    expect(await submit({ cookie, origin: 'https://doctor.example' })).toBe(200);
  });
});

describe('tokens', () => {
  test('a code needs its own verifier, redirect, client and audience, within two minutes', async () => {
    const { approve, redeem, register, clock } = await startFlow();
    const code = await approve();
    const { client_id } = await register({ redirect_uris: [REDIRECT] });
    for (const change of [{ code_verifier: 'w'.repeat(43) }, { redirect_uri: 'http://localhost/cb' }, { client_id }]) {
      expect(await redeem(code, change)).toMatchObject(INVALID_GRANT);
    }
    expect((await redeem(code, { code_verifier: undefined })).error).toBe('invalid_request');
    expect((await redeem(code, { resource: 'https://other.example/mcp' })).error).toBe('invalid_target');
    expect((await redeem(code, { grant_type: 'client_credentials' })).error).toBe('unsupported_grant_type');
    expect(await redeem(code)).toMatchObject({ status: 200, token_type: 'Bearer', expires_in: 3600, scope: 'read' });

    const late = await approve();
    clock.time += 2 * MINUTE_MS;
    expect(await redeem(late)).toMatchObject(INVALID_GRANT);
  });

  test('a code or a refresh token that is used twice ends the grant', async () => {
    const { approve, redeem, connect, refresh, ping } = await startFlow();
    const code = await approve();
    const fromCode = await redeem(code);
    expect(await redeem(code)).toMatchObject(INVALID_GRANT);
    expect(await ping(fromCode)).toBe(401);

    const first = await connect();
    const third = await refresh(await refresh(first));
    expect([await ping(first), await ping(third)]).toEqual([200, 200]);
    expect(await refresh(first)).toMatchObject(INVALID_GRANT);
    expect(await ping(third)).toBe(401);
    expect(await refresh(third)).toMatchObject(INVALID_GRANT);
  });

  test('of two refreshes at once, only one is answered', async () => {
    const { connect, refresh } = await startFlow();
    const tokens = await connect();
    const answers = await Promise.all([refresh(tokens), refresh(tokens)]);
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 400]);
  });

  test('access lasts an hour, and a grant for 30 days after its last refresh', async () => {
    const { connect, refresh, ping, clock, api } = await startFlow();
    const first = await connect();
    clock.time += HOUR_MS;
    expect(await ping(first)).toBe(401);
    clock.time += 29 * DAY_MS;
    const second = await refresh(first);
    clock.time += 29 * DAY_MS;
    const third = await refresh(second);
    expect(await ping(third)).toBe(200);
    clock.time += 30 * DAY_MS;
    expect(await refresh(third)).toMatchObject(INVALID_GRANT);
    expect((await api('GET', '/api/tokens')).body.tokens).toHaveLength(1);
  });

  test('they open only /mcp, and only hashes are stored', async () => {
    const { approve, redeem, ping, url, consentPath, context } = await startFlow();
    const code = await approve();
    const { access_token = '', refresh_token = '' } = await redeem(code);
    const client = apiClient(url, access_token);
    expect((await client('GET', '/api/servers')).status).toBe(401);
    expect((await client('POST', consentPath(), { allow: true })).status).toBe(401);
    expect((await client('POST', '/api/session', { token: access_token })).status).toBe(401);
    expect([await ping({ access_token: refresh_token }), await ping({ access_token: code })]).toEqual([401, 401]);

    const { db } = context.store;
    const stored = JSON.stringify(await db.selectFrom(['grants', 'accessTokens']).selectAll().execute());
    expect(stored).toContain('Helper');
    for (const secret of [code, access_token, ...refresh_token.split('.')]) expect(stored).not.toContain(secret);
  });

  test('they outlast a restart, but not a move to another URL', async () => {
    const storage = await testStorage();
    const before = await startFlow(storage);
    const tokens = await before.connect();
    await before.stop();
    const same = await startFlow(storage);
    expect(await same.ping(tokens)).toBe(200);
    await same.stop();
    const moved = await startFlow({ ...storage, publicUrl: 'https://other.example' });
    expect(await moved.ping(tokens)).toBe(401);
    expect(await moved.refresh(tokens)).toMatchObject(INVALID_GRANT);
  });

  test('a grant is listed, and ends by its id, with the token that approved it, or when its client says so', async () => {
    const { api, connect, ping, refresh, post } = await startFlow();
    const reader = (await api('POST', '/api/tokens', {})).body;
    const grants = [await connect(), await connect(reader.token), await connect()] as const;
    const listed = (await api('GET', '/api/tokens')).body.tokens;
    const own = listed.find(({ approvedBy }: Fields) => approvedBy === reader.id);
    expect(own).toMatchObject({ name: 'OAuth: Helper (assistant.example)', role: 'read' });
    const working = async () => (await Promise.all(grants.map(ping))).filter((status) => status === 200).length;

    await api('DELETE', `/api/tokens/${reader.id}`);
    expect([await working(), await ping(grants[1])]).toEqual([2, 401]);
    await post('/oauth/revoke', encode({ token: grants[2].refresh_token }));
    expect(await working()).toBe(1);
    await api('DELETE', `/api/tokens/${(await api('GET', '/api/tokens')).body.tokens.at(-1).id}`);
    expect(await working()).toBe(0);
    expect(await refresh(grants[0])).toMatchObject(INVALID_GRANT);
  });
});
