import type { Command } from 'commander';
import { format, resolveConfig } from 'prettier';
import { program } from '../cli/program.js';

export const COMMANDS_FILE = new URL('docs/reference/commands.md', import.meta.resolve('millrace/package.json'));

const INTRODUCTION = `# Commands and options

<!-- Written by \`npm run docs\` from the commands in cli/. Edit those, not this page. -->

This page lists what \`millrace COMMAND --help\` prints for every command. \`millrace --version\` prints the version.
[The command line](command-line.md) has examples and exit codes.`;

/** Generates docs/reference/commands.md from the command line's declarations. */
export async function commandsPage(): Promise<string> {
  const commands = runnableCommands(program);
  const index = commands.map(nameOf).map((name) => `[${name}](#${name.replaceAll(' ', '-')})`);
  const page = [INTRODUCTION, index.join(' · '), ...commands.map(section)];
  return format(page.join('\n\n'), { ...(await resolveConfig(COMMANDS_FILE)), parser: 'markdown' });
}

function runnableCommands(command: Command): Command[] {
  return command.commands.length === 0 ? [command] : command.commands.flatMap(runnableCommands);
}

/** The words after `millrace`, such as `store verify`. */
function nameOf(command: Command): string {
  return command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
}

function section(command: Command): string {
  const help = command.createHelp();
  const rows = [
    ...help.visibleArguments(command).map((argument) => row(argument.name(), help.argumentDescription(argument))),
    ...command.options
      .filter(({ hidden }) => !hidden)
      .map((option) => row(option.flags, `${help.optionDescription(option)}${option.mandatory ? ' (required)' : ''}`)),
  ];
  return [
    `## ${nameOf(command)}`,
    `${escapeMarkdown(command.description().replace(/^./, (first) => first.toUpperCase()))}.`,
    `\`\`\`text\n${help.commandUsage(command)}\n\`\`\``,
    ['| Argument or option | Meaning |', '| - | - |', ...rows].join('\n'),
  ].join('\n\n');
}

function row(term: string, meaning: string): string {
  return `| \`${term.replaceAll('|', '\\|')}\` | ${escapeMarkdown(meaning)} |`;
}

function escapeMarkdown(text: string): string {
  return text.replaceAll(/[\\|<*$[]/g, '\\$&');
}
