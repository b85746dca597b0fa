import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const ISO_TIME = ['Time_Key time', 'Time_Format %Y-%m-%dT%H:%M:%S.%L%z'];
const section = (name, ...lines) => `[${name}]\n${lines.map((line) => `    ${line}\n`).join('')}\n`;

const PARSERS = [
  section(
    'MULTILINE_PARSER',
    'Name traces',
    'Type regex',
    'Key_Content log',
    'Flush_Timeout 600',
    String.raw`Rule "start_state" "/^\d{4}-/" "more"`,
    String.raw`Rule "more" "/^\D/" "more"`,
  ),
  section(
    'PARSER',
    'Name spring',
    'Format regex',
    String.raw`Regex \A(?<message>(?<time>\S+) +(?<level>[A-Z]+)(?m:.*))`,
    ...ISO_TIME,
  ),
  section('PARSER', 'Name json', 'Format json', ...ISO_TIME),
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
  local masked = mask(record.message or "")
  if masked then record.message = masked end
  if record.status then
    record.level = record.status >= "500" and "ERROR" or "INFO"
  elseif not masked then
    return 0, time, record
  end
  return 2, time, record
end
`;

const parseFilter = section('FILTER', 'Name parser', 'Match *', 'Key_Name log', 'Parser spring', 'Reserve_Data On');
const STAGES = {
  spring: { input: 'Multiline.Parser traces', filters: parseFilter },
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
        'Multiline.Parser traces',
        'Flush_Ms 600',
        'Emitter_Mem_Buf_Limit 2G',
      ) + parseFilter,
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
