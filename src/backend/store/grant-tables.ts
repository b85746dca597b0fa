/** One approval of one OAuth client. */
export interface Grant {
  id: string;
  /** The id of the token that approved it. The row goes with that token's. */
  approvedBy: string;
  name: string;
  clientId: string;
  redirectUri: string;
  /** The audience: the URL of /mcp at the time of approval. */
  resource: string;
  codeChallenge: string;
  codeHash: string;
  /** Of the part that all its refresh tokens share, by which a spent one is recognised. Null until the code is used. */
  familyHash: string | null;
  /** Of the one refresh token that is not spent. */
  refreshHash: string | null;
  createdAt: number;
  /** Of the code, and then of the latest refresh token. */
  expiresAt: number;
}

export interface GrantTables {
  grants: Grant;
  accessTokens: { hash: string; grantId: string; expiresAt: number };
}
