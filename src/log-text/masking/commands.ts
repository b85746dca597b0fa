import { ANY_QUOTE, matchAt, NEWLINE, type Rule, type Secret } from './secret.js';
import { valueAt } from './value-extent.js';
import { PLACEHOLDER } from './value-kinds.js';

// A short flag means a password only to some programs. Flags such as `--password` are keys like any other.

/** Between two words of a command line, or of a printed list of arguments. */
const GAP = `(?:${ANY_QUOTE})?(?:,(?: |${NEWLINE} {0,40})?| {1,9})`;
const START = `(?<=[ "',])`;
const USER = `(?:${ANY_QUOTE})?[^ :,%"'\\n]{1,100}`;
const flag = (names: string): string => `${START}(?:${names})(?:${GAP}|=)`;

/** Programs, and what comes just before the password on their command lines. */
const COMMANDS: [programs: string, beforePassword: string][] = [
  ['mysql mariadb 7za unrar', `${START}-p(?![ ,]|${ANY_QUOTE}[ ,\\]])`],
  ['redis-cli valkey-cli keydb-cli redis-benchmark', flag('-a')],
  ['sshpass', `^sshpass${GAP}(?:${ANY_QUOTE})?-p(?:${GAP})?`],
  ['mongo cqlsh cypher-shell rabbitmqadmin', flag('-p')],
  ['login_', `^login(?:${GAP}[^ ,]{1,100}){0,6}?${GAP}(?:${ANY_QUOTE})?-p${GAP}`], // docker, podman, helm, oc, az
  ['sqlcmd bcp_ isql ipmitool mosquitto_pub mosquitto_sub zip_', flag('-P')],
  ['ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd', flag('-w')],
  ['openssl', `${flag('-k|-K')}|${START}pass:`],
  ['curl_ etcdctl', `${START}(?:-[a-zA-Z]{0,4}u|-U|--(?:proxy-)?user)(?:${GAP}|=)?${USER}:`],
  ['lftp', `${flag('-u')}${USER},`],
  ['smbclient rpcclient', `${flag('-U')}${USER}%`],
  ['sqlplus expdp impdp', `${START}\\w{1,64}/(?=[^ /]+@)`],
  ['htpasswd', `${flag('-[a-zA-Z]{0,4}b[a-zA-Z]{0,4}')}(?:[^ ,]{1,100}${GAP}){1,2}(?=[^ ]+(?: ?$|[\\]"']))`],
  ['rabbitmqctl', `${flag('add_user|change_password|authenticate_user')}[^ ,]{1,100}${GAP}`],
];

const MAX_COMMAND_LENGTH = 400;
/** A list of arguments goes on after a comma and a line break. */
const END_OF_COMMAND = / (?:&&|\|\|?|;) |(?<![,[\\])(?:\n|\\+n)/;
/** The rest of the program's name. One that goes on as a host, a file or a package is not being run. */
const END_OF_PROGRAM = new RegExp(`[\\w-]{0,20}(?:\\.exe)?${GAP}`, 'y');
/** Another flag, a variable, or ports that `docker run` publishes. */
const NO_PASSWORD = /^(?:-|\$[A-Z_]+$|[\d.:]+:\d+$)/;

function commandRule([programs, beforePassword]: [string, string]): Rule {
  const pattern = new RegExp(beforePassword);
  return {
    // A name with `_` is too short or too common to look for without the mark that ends it.
    clues: programs
      .split(' ')
      .flatMap((name) => (name.endsWith('_') ? [...` "'\\`].map((mark) => name.slice(0, -1) + mark) : name)),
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

export const COMMAND_FLAGS: Rule[] = COMMANDS.map(commandRule);
