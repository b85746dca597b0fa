import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const ISO_TIME = '%Y-%m-%dT%H:%M:%S.%L%z';
const section = (name, ...lines) => `[${name}]\n${lines.map((line) => `    ${line}\n`).join('')}\n`;

/** For each program's text: how a record starts, how its other lines start, its header, and the format of its time. */
const TEXT_FORMATS = {
  spring: [String.raw`\d{4}-`, String.raw`\D`, String.raw`(?<time>\S+) +(?<level>[A-Z]+)`, ISO_TIME],
  django: [String.raw`\d{4}-`, String.raw`\D`, String.raw`(?<time>\S+ \S+) (?<level>[A-Z]+)`, '%Y-%m-%d %H:%M:%S,%L'],
  postgres: [
    '.* (LOG|ERROR): ',
    '.* (DETAIL|STATEMENT): ',
    String.raw`(?<time>\S+ \S+) UTC \S+ \S+ (?<level>[A-Z]+)`,
    '%Y-%m-%d %H:%M:%S.%L',
  ],
  rails: [String.raw`\[`, String.raw`[^\[]`, String.raw`\S+ (?:Completed (?<status>\d+))?`],
  nextjs: [String.raw` \S`, '  ', String.raw` (?:(?<failed>\S+ \w*Error)|[A-Z]+ \S+ (?<status>\d+))?`],
};

const textParsers = Object.entries(TEXT_FORMATS).flatMap(([name, [first, more, header, time]]) => [
  section(
    'MULTILINE_PARSER',
    `Name ${name}-records`,
    'Type regex',
    'Key_Content log',
    'Flush_Timeout 600',
    `Rule "start_state" "/^${first}/" "more"`,
    `Rule "more" "/^${more}/" "more"`,
  ),
  section(
    'PARSER',
    `Name ${name}`,
    'Format regex',
    String.raw`Regex \A(?<message>${header}(?m:.*))`,
    ...(time ? ['Time_Key time', `Time_Format ${time}`] : []),
  ),
]);

const PARSERS = [
  ...textParsers,
  section('PARSER', 'Name json', 'Format json', 'Time_Key time', `Time_Format ${ISO_TIME}`),
  section('PARSER', 'Name pino', 'Format json'),
  section(
    'PARSER',
    'Name nginx',
    'Format regex',
    String.raw`Regex \A(?<message>[^\[]*\[(?<time>[^\]]*)\] "[^"]*" (?<status>\d+).*)`,
    'Time_Key time',
    'Time_Format %d/%b/%Y:%H:%M:%S %z',
  ),
].join('');

// It knows only the secrets that the workloads hold, looks for them by plain search, and leaves other records unpacked.
const LUA = `
local function mask(text)
  if not (text:find("password", 1, true) or text:find("token", 1, true) or text:find("Bearer", 1, true) or text:find("@", 1, true)) then
    return nil
  end
  return (text:gsub("(password=)[^%s&]+", "%1[MASKED]"):gsub("(token=)[^%s&]+", "%1[MASKED]")
    :gsub("(Bearer )%S+", "%1[MASKED]"):gsub("(://[^:/%s]+:)[^@%s]+@", "%1[MASKED]@"))
end

function filter(tag, time, record)
  if record.req then
    local headers = record.req.headers
    headers.authorization = headers.authorization and "[MASKED]"
    headers.cookie = headers.cookie and "[MASKED]"
    record.req.url = mask(record.req.url) or record.req.url
    record.level = record.level >= 50 and "ERROR" or "INFO"
    return 1, record.time / 1000, record
  end
  local masked = mask(record.message or "")
  if masked then record.message = masked end
  if record.status or record.failed then
    record.level = (record.failed or record.status >= "500") and "ERROR" or "INFO"
  elseif not masked then
    return 0, time, record
  end
  return 2, time, record
end
`;

const parseFilter = (name) =>
  section('FILTER', 'Name parser', 'Match *', 'Key_Name log', `Parser ${name}`, 'Reserve_Data On');
const textStages = (name) => [name, { input: `Multiline.Parser ${name}-records`, filters: parseFilter(name) }];
const STAGES = {
  ...Object.fromEntries(Object.keys(TEXT_FORMATS).map(textStages)),
  pino: { input: 'Parser pino', filters: '' },
  json: { input: 'Parser json', filters: '' },
  nginx: { input: 'Parser nginx', filters: '' },
  docker: {
    input: 'Multiline.Parser docker',
    filters:
      section(
        'FILTER',
        'Name multiline',
        'Match *',
        'Multiline.Key_Content log',
        'Multiline.Parser spring-records',
        'Flush_Ms 600',
        'Emitter_Mem_Buf_Limit 2G',
      ) + parseFilter('spring'),
  },
};

export const fluentBit = {
  name: 'Fluent Bit',
  program: process.env.FLUENT_BIT,
  absent: 'set FLUENT_BIT to its executable',
  supports: (format) => format in STAGES,
  configure({ format, logs, folder, port }) {
    const { input, filters } = STAGES[format];
    const config = [
      section('SERVICE', 'Flush 0.2', 'Grace 1', 'Log_Level error', 'Parsers_File parsers.conf'),
      section(
        'INPUT',
        'Name tail',
        `Path ${logs}/*.log`,
        'Read_From_Head On',
        'Path_Key source',
        'Buffer_Chunk_Size 256k',
        'Buffer_Max_Size 256k',
        input,
      ),
      filters,
      section('FILTER', 'Name lua', 'Match *', 'Script mask.lua', 'Call filter'),
      section(
        'OUTPUT',
        'Name http',
        'Match *',
        'Host 127.0.0.1',
        `Port ${port}`,
        'URI /logs',
        'Format json',
        'Json_Date_Key ts',
        'Json_Date_Format epoch_ms',
        'Log_Response_Payload Off',
        'Retry_Limit no_limits',
      ),
    ];
    writeFileSync(join(folder, 'parsers.conf'), PARSERS);
    writeFileSync(join(folder, 'mask.lua'), LUA);
    writeFileSync(join(folder, 'fluent-bit.conf'), config.join(''));
    return ['--quiet', '--config', join(folder, 'fluent-bit.conf')];
  },
};
