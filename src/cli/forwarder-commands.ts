import type { Command } from 'commander';
import type { CheckOptions } from './check.js';
import type { InitOptions } from './init.js';
import type { PreviewOptions } from './preview.js';

const CONFIG_FLAG = '-c, --config <file>';
const CONFIG_HELP = 'the config (default: ./forwarder.yml, else environment variables)';

/** Each action imports its code only when it runs, which keeps `--help` quick and the daemon small. */
export function addForwarderCommands(program: Command): void {
  program
    .usage('[--config <file>]\n       server-doctor-forwarder <command> [options]')
    .option(CONFIG_FLAG, `with no command, run the forwarder; ${CONFIG_HELP}`)
    .helpCommand(true)
    // Any word that is no command arrives here, with whatever follows it.
    .argument('[words...]')
    .passThroughOptions()
    .action(async ([word]: string[], options: { config?: string }) => {
      if (word !== undefined) return (await import('./unknown-command.js')).refuseUnknownCommand(program, word);
      (await import('../forwarder/tune-v8.js')).tuneV8ForMemory();
      await (await import('./run.js')).runCommand(options);
    })
    // `--config FILE check` means `check --config FILE`.
    .hook('preSubcommand', (_, command) => {
      const { config } = program.opts();
      if (config !== undefined) command.setOptionValue('config', config);
    });

  program
    .command('init')
    .description('find your logs and write a forwarder.yml')
    .option(CONFIG_FLAG, 'the file to write (default: forwarder.yml)')
    .option('--server <name>', "this server's name (default: this folder's)")
    .option('--backend-url <url>', "the backend's base URL (default: the one on this machine)")
    .option('--log <paths...>', 'log files, folders or globs (default: those under this folder)')
    .option('--container <names...>', 'containers or compose services, or globs of them')
    .option('--journal <names...>', 'systemd units or syslog identifiers, or globs of them')
    .option('--health-url <urls...>', 'health URLs, or tcp://host:port')
    .option('--actuator-url <url>', "Spring Boot's /actuator/metrics")
    .option('--data-dir <dir>', 'the data folder of a backend on this machine, to register with')
    .option('-y, --yes', 'ask nothing, as when there is no terminal')
    .action(async (options: InitOptions) => (await import('./init.js')).initCommand(options));

  program
    .command('check')
    .description('try everything that the config names; exit 1 if anything fails')
    .option(CONFIG_FLAG, CONFIG_HELP)
    .option('--test-alert', 'have the backend post a test alert to Discord')
    .action(async (options: CheckOptions) => (await import('./check.js')).checkCommand(options));

  program
    .command('status')
    .description('show what the running forwarder is doing; exit 1 if it is not running or is stuck')
    .option(CONFIG_FLAG, CONFIG_HELP)
    .option('--json', 'print JSON')
    .action(async (options: { config?: string; json?: boolean }) =>
      (await import('./status.js')).statusCommand(options),
    );

  program
    .command('reload')
    .description('check the config, and have the running forwarder read it again')
    .option(CONFIG_FLAG, CONFIG_HELP)
    .action(async (options: { config?: string }) => (await import('./reload.js')).reloadCommand(options));

  program
    .command('preview <file>')
    .description('show the events that a log would become, and send nothing')
    .option(CONFIG_FLAG, "take the log's settings and the masking rules from this config")
    .option('--timezone <zone>', 'the zone of times that name none, such as Asia/Seoul or +09:00')
    .option('--json', 'print one event a line, as it would be sent')
    .action(async (file: string, options: PreviewOptions) =>
      (await import('./preview.js')).previewCommand(file, options),
    );

  program
    .command('demo')
    .description('run a backend, a forwarder and a sample app with a staged incident, on throwaway data')
    .option('--port <port>', "the backend's port (default: 8080, or any free one)")
    .action(async (options: { port?: string }) => (await import('./demo.js')).demoCommand(options));
}
