import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const ISO_TIME = '%Y-%m-%dT%H:%M:%S.%f%z';

const STAGES = {
  spring: {
    source: String.raw`multi-line-mode(regexp) multi-line-prefix('^\d{4}-') follow-freq(0.5) multi-line-timeout(1)`,
    parse: String.raw`regexp-parser(patterns('^(?<time>\S+) +(?<level>[A-Z]+)'))`,
    time: ISO_TIME,
    level: '${level}',
  },
  json: { source: '', parse: 'json-parser(prefix("j."))', time: ISO_TIME, level: '${j.level}', timeKey: 'j.time' },
  nginx: {
    source: '',
    parse: String.raw`regexp-parser(patterns('\[(?<time>[^\]]*)\] "[^"]*" (?<status>\d)'))`,
    time: '%d/%b/%Y:%H:%M:%S %z',
    level: '$(if ("${status}" eq "5") ERROR INFO)',
  },
};

/** It joins lines only as it reads them, so it cannot join a trace inside Docker's JSON. */
export const syslogNg = {
  name: 'syslog-ng',
  program: ['/usr/sbin/syslog-ng', '/usr/local/sbin/syslog-ng'].find(existsSync),
  absent: 'install syslog-ng-core and syslog-ng-mod-http',
  supports: (format) => format in STAGES,
  configure({ format, logs, folder, port, files }) {
    const { source, parse, time, level, timeKey = 'time' } = STAGES[format];
    const config = String.raw`@version: 3.38
options { stats-freq(0); frac-digits(3); log-msg-size(65536); use-dns(no); dns-cache(no); };
template level_of { template('${level}'); };
log {
  source {
    wildcard-file(base-dir("${logs}") filename-pattern("*.log") max-files(${files}) flags(no-parse)
      log-fetch-limit(1000) log-iw-size(${Math.max(20_000, files * 1000)}) ${source});
  };
  parser { ${parse}; date-parser(format("${time}") template("${'$'}{${timeKey}}")); };
  rewrite {
    subst('(password=|token=|Bearer )[^\s&"]+|(://[^:/\s]+:)[^@\s]+(?=@)', '$1$2[MASKED]' value("MESSAGE") flags(global));
  };
  destination {
    http(url("http://127.0.0.1:${port}/logs") batch-lines(4000) batch-timeout(200)
      body-prefix("[") delimiter(",") body-suffix("]")
      body('$(format-json ts=$(* $S_UNIXTIME 1000) level=$(template level_of) message=$MESSAGE source=$FILE_NAME)'));
  };
  flags(flow-control);
};
`;
    const path = (name) => join(folder, name);
    writeFileSync(path('syslog-ng.conf'), config);
    return [
      '-F',
      '--no-caps',
      '-f',
      path('syslog-ng.conf'),
      '-R',
      path('persist'),
      '-p',
      path('pid'),
      '-c',
      path('control'),
    ];
  },
};
