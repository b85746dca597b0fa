import { ANY_QUOTE, type MaskRule, matchAt, NEWLINE, type Secret, shapeRule } from './secret.js';
import { valueAt } from './value-extent.js';
import { PLACEHOLDER } from './value-kinds.js';

// A short flag means a password only to some programs. Flags such as `--password` are keys like any other.

/** Between two words of a command line, or of a printed list of arguments. */
const GAP = `(?:${ANY_QUOTE})?(?:,(?: |${NEWLINE} {0,40})?| {1,9})`;
const START = `(?<=[ "',])`;
const USER = `(?:${ANY_QUOTE})?[^ :,%"'\\n]{1,100}`;
const flag = (names: string): string => `${START}(?:${names})(?:${GAP}|=)`;
const words = (count: string): string => `(?:[^ ,]{1,100}${GAP}){${count}}`;

/** How commands begin, and what comes just before the password in them. */
const COMMANDS: [programs: string[], beforePassword: string][] = [
  [['mysql', 'mariadb', '7z a -', '7z x -', '7za', 'unrar'], `${START}-p(?![ ,]|${ANY_QUOTE}[ ,\\]])`],
  [['redis-cli', 'valkey-cli', 'keydb-cli', 'redis-benchmark'], flag('-a')],
  [['sshpass'], `^sshpass${GAP}(?:${ANY_QUOTE})?-p(?:${GAP})?`],
  [['mongo', 'cqlsh', 'cypher-shell', 'rabbitmqadmin'], flag('-p')],
  [['login -', 'docker login', 'podman login', 'registry login', 'oc login', "login', '-", 'login", "-'], flag('-p')],
  [['sqlcmd', 'bcp ', 'isql', 'ipmitool', 'mosquitto_', 'zip -', "zip', '-"], flag('-P')],
  [['ldapsearch', 'ldapadd', 'ldapmodify', 'ldapdelete', 'ldapwhoami', 'ldappasswd'], flag('-w')],
  [['snmpget', 'snmpwalk', 'snmpbulk', 'snmpset'], flag('-c|-A|-X')],
  [['openssl'], `${flag('-k|-K')}|${START}pass:`],
  [['curl', 'etcdctl'], `${START}(?:-[a-zA-Z]{0,4}u|-U|--(?:proxy-)?user)(?:${GAP}|=)?${USER}:`],
  [['lftp'], `${flag('-u')}${USER},`],
  [['smbclient', 'rpcclient'], `${flag('-U')}${USER}%`],
  [['freerdp'], ' /p:'],
  [['net use'], ' /user:[^ ]{1,100} (?!/)'],
  [['sqlplus', 'expdp', 'impdp'], `${START}\\w{1,64}/(?=[^ /]+@)`],
  [['htpasswd'], `${flag('-[a-zA-Z]{0,4}b[a-zA-Z]{0,4}')}${words('1,2')}(?=[^ ]+(?: ?$|[\\]"'\\n]))`],
  [['rabbitmqctl'], `${flag('add_user|change_password|authenticate_user')}${words('1')}`],
  [['acl setuser'], ' >'],
  [['convertto-securestring'], '^[^ ]+ (?:-String )?(?![-$])'],
  [['mc alias'], `${flag('set')}${words('3')}`],
];

const MAX_COMMAND_LENGTH = 400;
/** A list of arguments goes on after a comma and a line break. */
const END_OF_COMMAND = / (?:&&|\|\|?|;) |(?<![,[\\])(?:\n|\\+n)/;
/** The rest of the program's name. One that goes on as a host, a file or a package is not being run. */
const END_OF_PROGRAM = new RegExp(`[\\w-]{0,30}(?:\\.exe)?${GAP}`, 'y');
/** Another flag, a variable, or ports that `docker run` publishes. */
const NO_PASSWORD = /^(?:-|\$[A-Z_]+$|[\d.:]+:\d+$)/;

function commandRule([programs, beforePassword]: [string[], string]): MaskRule {
  const pattern = new RegExp(beforePassword);
  return {
    keywords: programs,
    check(text: string, at: number): Secret | undefined {
      if (!matchAt(END_OF_PROGRAM, text, at)) return undefined;
      const command = text.slice(at, at + MAX_COMMAND_LENGTH);
      const match = pattern.exec(command);
      const length = match ? match.index + match[0].length : 0;
      if (!match || END_OF_COMMAND.test(command.slice(0, length))) return undefined;
      const seen = valueAt(command, length);
      const value = seen ? command.slice(seen.start, seen.end) : '';
      return !value || NO_PASSWORD.test(value) || PLACEHOLDER.test(value) ? undefined : valueAt(text, at + length);
    },
  };
}

const PIPED_PASSWORD = shapeRule(
  ['echo '],
  `echo (?:-n )?(?:${ANY_QUOTE})?(?![$])([^ "'\\\\\\n]{1,256})(?:${ANY_QUOTE})? ?\\|(?=[^|\\n]{0,200}(?:-stdin|chpasswd|sudo -S|--with-token))`,
);

export const COMMAND_FLAGS: MaskRule[] = [...COMMANDS.map(commandRule), PIPED_PASSWORD];
