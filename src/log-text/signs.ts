/** What an error's own words say, whatever its history. */
export interface Sign {
  /** Completes "an error about …". */
  about: string;
  /** Never an acceptable background. */
  fatal: boolean;
  pattern: RegExp;
}

export interface ErrorText {
  title: string;
  rootCause?: string | null;
}

/** Each of these makes other errors follow. */
const SIGNS: Sign[] = [
  {
    about: 'running out of memory',
    fatal: true,
    pattern:
      /OutOfMemory|out of memory|\bMemoryError|(?:Cannot|failed to) allocate (?:memory|\d+ bytes)|Allowed memory size|insufficient memory for the Java|memory allocation of \S+ bytes failed|Exhausted heap space/i,
  },
  { about: 'a full disk', fatal: true, pattern: /ENOSPC|No space left|disk (?:is )?full|Disk quota exceeded/i },
  { about: 'too many open files', fatal: true, pattern: /Too many open files|EMFILE/i },
  {
    about: 'a failed start',
    fatal: true,
    pattern:
      /APPLICATION FAILED TO START|Application run failed|EADDRINUSE|Address already in use|was already in use|failed to boot|during initialization of VM|error while loading shared libraries|exec format error/i,
  },
  {
    about: 'running out of connections',
    fatal: false,
    pattern:
      /Connection is not available|QueuePool limit|(?:obtain|acquir|fetch)\w* a (?:new )?connection|too many (?:connections|clients)|connection slots/i,
  },
  {
    about: 'an exhausted pool',
    fatal: false,
    pattern: /\bpool\b.{0,20}(?:exhausted|is full)|max_children|worker_connections are not enough|RejectedExecution/i,
  },
];

/** A proxy saying that what is behind it failed. */
const GATEWAY = /\bupstream\b|returned 50[234]\b|Bad Gateway|Gateway Time-?out|AH0(?:0957|1114)|no server available/i;

/** One service saying that another failed, or a line that only gives a failed request's status. */
const ECHO = new RegExp(
  [
    'connection (?:was |has been |is )?(?:refused|reset|closed|terminated|lost|attempt failed)',
    'ECONN(?:REFUSED|RESET)|ETIMEDOUT|EHOSTUNREACH|ENOTFOUND|EAI_AGAIN|socket hang up|fetch failed',
    'timed out|(?:Socket|Connect|Read|ReadTime)Timeout|i/o timeout|deadline.?exceeded|\\bunavailable\\b',
    '(?:could not|cannot|can.t|failed to|unable to) connect|no route to host|no such host|UnknownHost',
    'terminating connection due to|database system is (?:shutting down|starting up)|server closed the connection',
    'I/O error occurred while sending|Communications link failure|server has gone away',
    '\\b50[0-4] (?:Internal Server Error|Service Unavailable|null)|HttpServerErrorException|FeignException|rpc error',
    '(?:returned|status(?: code)?|HTTP|responded with)[ :=]+5\\d\\d\\b',
  ].join('|'),
  'i',
);

/** What a server logs when a client asks for something that was never there, or gives up. */
const BAD_REQUEST = new RegExp(
  [
    '(?:open|stat|realpath)\\(\\) .* failed \\(.{1,5}: (?:No such file|Not a directory|File name too long)',
    'is not found \\(.{1,5}: No such file|directory index of .* is forbidden|access forbidden by rule',
    'Primary script unknown|SSL_do_handshake\\(\\) failed(?!.*upstream)|client denied by server configuration',
    '(?:AH00128:|\\[client [^\\]]*\\]) File does not exist: |not found or unable to stat|AH(?:00126|10244)',
    'canceling statement due to user request',
    'RoutingError|DisallowedHost|Invalid HTTP_HOST|NoResourceFoundException|Invalid character found in (?:the|method)',
  ].join('|'),
);

const says = (pattern: RegExp, { title, rootCause }: ErrorText): boolean =>
  pattern.test(rootCause ?? '') || pattern.test(title);

export function signOf(error: ErrorText): Sign | undefined {
  return SIGNS.find(({ pattern }) => says(pattern, error));
}

/** Whose failure the error reports. */
export function blameOf(error: ErrorText): 'own' | 'client' | 'upstream' | 'dependency' {
  if (says(BAD_REQUEST, error)) return 'client';
  if (says(GATEWAY, error)) return 'upstream';
  return says(ECHO, error) ? 'dependency' : 'own';
}
