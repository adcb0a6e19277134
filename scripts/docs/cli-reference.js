// Renders the commander definitions of lib/cli as Markdown. It reads the compiled code in dist/.
'use strict';
const { Command } = require('commander');
const { COMMANDS } = require('../../dist/lib/cli/command-registry');

/** Escapes the Markdown syntax in a help text, except inside its code spans. */
function escapeMarkdown(text) {
  return text.replace(/`[^`]*`|[\\*_<[~]/g, (match) => (match.length > 1 ? match : `\\${match}`));
}

function renderTable(heading, rows) {
  if (rows.length === 0) return [];
  const lines = rows.map(([term, description]) =>
    [`\`${term}\``, escapeMarkdown(description)].map((cell) => cell.replaceAll('|', '\\|')),
  );
  const table = [[heading, 'Description'], ['---', '---'], ...lines];
  return [table.map((cells) => `| ${cells.join(' | ')} |`).join('\n')];
}

function renderCommand([name, { description, load }]) {
  const program = new Command('buntai');
  load()(program);
  const command = program.commands[0].helpOption(false);
  const help = command.createHelp();
  const argumentRows = help
    .visibleArguments(command)
    .map((argument) => [help.argumentTerm(argument), help.argumentDescription(argument)]);
  const optionRows = help
    .visibleOptions(command)
    .map((option) => [help.optionTerm(option), help.optionDescription(option)]);
  return [
    `## \`buntai ${name}\``,
    escapeMarkdown(description),
    `\`\`\`text\n${help.commandUsage(command)}\n\`\`\``,
    ...renderTable('Argument', argumentRows),
    ...renderTable('Flag', optionRows),
  ].join('\n\n');
}

function renderCliReference() {
  return `${Object.entries(COMMANDS).map(renderCommand).join('\n\n')}\n`;
}

module.exports = { renderCliReference };
