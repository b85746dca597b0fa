import { Command, CommanderError } from 'commander';
import { UserError } from '../common/errors.js';
import { VERSION } from '../common/package-info.js';
import { addBackendCommands } from './backend-commands.js';
import { addForwarderCommands } from './forwarder-commands.js';
import { printToStderr } from './output.js';

export async function main(argv: string[]): Promise<void> {
  const program = new Command('server-doctor-forwarder')
    .description('Forwards logs, CPU, RAM and health to a backend that alerts and answers an LLM over MCP.')
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError('Add --help for usage.')
    // Unlike a bare write, this ignores a reader that has gone, as in `--help | head`.
    .configureOutput({ writeOut: (text) => console.log(text.trimEnd()) })
    .exitOverride();
  addForwarderCommands(program);
  addBackendCommands(program);

  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
    } else if (error instanceof UserError) {
      printToStderr(error.message);
      process.exitCode = error.exitCode;
    } else {
      throw error;
    }
  }
}
